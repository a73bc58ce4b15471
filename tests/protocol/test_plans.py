import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey_protocol.capability import Capability, Route
from covey_protocol.errors import CoveyError
from covey_protocol.plan import Plan, Step
from covey_protocol.planfile import read_plan, write_plan
from covey_protocol.references import fill

SHELL = Route(role="executor", lane="execute", effect="execute", texts=["command"])
PARAMETERS = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "count": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "flag": {"type": "boolean"},
        "names": {"type": "array", "items": {"type": "string"}},
        "anything": {},
    },
}
KNOWN = {"do": Capability("do", "", PARAMETERS, SHELL)}
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def args_of(text):
    return (
        read_plan(f"steps:\n- id: a\n  capability: do\n  args:\n    {text}", "p", KNOWN)
        .steps[0]
        .args
    )


@pytest.mark.parametrize(
    "word", ["no", "1.10", "010", "null", "~", "2027-01-02", "12:30", "${HOME}", "0x1F"]
)
def test_text_stays_what_was_typed(word):
    assert args_of(f"text: {word}") == {"text": word}


def test_other_types_follow_the_schema():
    assert args_of("{count: 5, flag: Yes, names: [1, no], anything: [1, true, no, 1.10, '2']}") == {
        "count": 5,
        "flag": True,
        "names": ["1", "no"],
        "anything": [1, True, "no", "1.10", "2"],
    }


@pytest.mark.parametrize(
    "text",
    [
        "steps:\r\n\r\n  - id: 1\r\n    capability: do\r\n"
        "  - id: 2\r\n    capability: do\r\n    needs: [1]\r\n",
        "Steps:\n- {ID: 1, Capability: do, Args: , Needs: }\n- {id: 2, capability: do, needs: 1}",
        '{\n\t"steps": [{"id": 2, "capability": "do", "needs": [1]},'
        ' {"id": "1", "capability": "do"}]}',
        "- &base {id: 1, capability: do}\n- {<<: *base, id: 2, needs: [1, 1]}",
    ],
)
def test_plans_as_people_type_them(text):
    assert read_plan(text, "p", KNOWN) == Plan(
        steps=[Step("1", "do"), Step("2", "do", needs=["1"])]
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a list of 'steps'"),
        ("steps: []", "no steps"),
        ("stpes: []", "did you mean 'steps'"),
        ("steps: [{id: a, capability: do, neds: [b]}]", "did you mean 'needs'"),
        ("steps: [{id: a}]", "missing key 'capability'"),
        ("steps: [{id: a, capability: do, needs: [a]}]", "cycle: a -> a"),
        ("steps: [{id: a, capability: do, args: {text: '${a}'}}]", "cycle"),
        ("steps: [{id: one, capability: do, needs: [oen]}]", "'oen', which is not a step"),
        ("steps: [{id: a, capability: do}, {id: a, capability: do}]", "two steps"),
        ("steps: [{id: 'a.*', capability: do}]", "must be 1 to 64 letters"),
        ("steps: [{id: a, id: b, capability: do}]", "'id' is given twice"),
        ("steps:\n  - id: a\n capability: [", "line 3"),
        ("steps: &a [*a]", "names no anchor"),
    ],
)
def test_a_bad_plan_names_its_cause(text, cause):
    with pytest.raises(CoveyError, match=cause):
        read_plan(text, "p", KNOWN)


@seeded
@given(st.text().filter(lambda text: "${a}" not in text))
def test_a_printed_plan_reads_back_the_same(text):
    plan = Plan(goal=text, steps=[Step("a", "do", {"text": text, "anything": text, "count": 1})])
    assert read_plan(write_plan(plan), "p", KNOWN) == plan


@seeded
@given(
    st.text(st.sampled_from("a '\"\\$`;()\n*#{}")),
    st.sampled_from(["${x}", "'${x}'", '"${x}"', "''${x}"]),
)
def test_an_output_stays_text_in_a_command(output, use):
    command = fill({"command": f"printf %s {use}"}, {"x": output}, SHELL)["command"]
    printed = subprocess.run(["sh", "-c", command], capture_output=True, text=True).stdout
    assert printed == output


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ('echo "$(echo ${x})"', "@\n"),
        ("# it's\necho a#${x}", "a#@\n"),
        ("cat <<E\nit's ${x} \\${x}\nE\necho ${x}", "it's @ ${x}\n@\n"),
        ("cat <<'E' | cat\n$0 ${y} `a` \\ ${x}\nE", "$0 ${y} `a` \\ @\n"),
        ("echo $((1<<2)) '\\' ${x}", "4 \\ @\n"),
    ],
)
def test_an_output_stays_text_however_odd_the_command(command, printed, tmp_path):
    output = "';  touch ran; '$(touch ran)\nE\ntouch ran"
    filled = fill({"command": command}, {"x": output}, SHELL)["command"]
    done = subprocess.run(["bash", "-c", filled], capture_output=True, cwd=tmp_path, text=True)
    assert done.stdout == printed.replace("@", output)
    assert list(tmp_path.iterdir()) == []
