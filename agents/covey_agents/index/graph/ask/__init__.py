"""The questions of `code_graph`. Start at `questions.answer`."""
