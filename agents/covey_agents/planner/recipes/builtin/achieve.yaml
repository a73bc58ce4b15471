description: Runs the capabilities that bring a condition about, in the order that they require.
goals:
  - achieve <condition>
steps:
  - achieve: ${condition}
