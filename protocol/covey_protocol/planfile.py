"""Reads and writes plan files."""

from collections.abc import Mapping
from typing import Any

import msgspec
import yaml

from covey_protocol.capability import Capability
from covey_protocol.documents import fields_of, read_document, settle
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import Plan, well_formed
from covey_protocol.typed import typed


def read_plan(text: str, source: str, capabilities: Mapping[str, Capability]) -> Plan:
    return plan_from(read_document(text, source), source, capabilities)


def plan_from(document: Any, source: str, capabilities: Mapping[str, Capability]) -> Plan:
    if isinstance(document, list):
        document = {"steps": document}
    if not isinstance(document, dict):
        raise CoveyError(Code.INVALID_PLAN, f"{source}: expected a mapping with a list of 'steps'")
    fields = fields_of(document)
    if isinstance(fields.get("steps"), list):
        fields["steps"] = [_step(step, capabilities) for step in fields["steps"]]
    return well_formed(typed(settle(fields), Plan, Code.INVALID_PLAN, source))


def write_plan(plan: Plan) -> str:
    return yaml.dump(
        msgspec.to_builtins(plan), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100
    )


def _step(step: Any, capabilities: Mapping[str, Capability]) -> Any:
    if not isinstance(step, dict):
        return step
    fields = fields_of(step)
    if isinstance(fields.get("id"), int):
        fields["id"] = str(fields["id"])
    needs = fields.get("needs", [])
    if isinstance(needs := [needs] if isinstance(needs, str | int) else needs, list):
        fields["needs"] = [str(need) if isinstance(need, int) else need for need in needs]
    if isinstance(labels := fields.get("labels"), list):
        fields["labels"] = dict(str(label).partition("=")[::2] for label in labels)
    if "args" in fields:
        capability = capabilities.get(str(fields.get("capability")))
        fields["args"] = settle(fields["args"], capability.parameters if capability else {})
    return fields


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)
