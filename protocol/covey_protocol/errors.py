"""Errors with stable codes. A message is one line that names the cause and, if it can, the fix."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Code(StrEnum):
    """The built-in codes. A plug-in may raise its own."""

    INVALID_INPUT = "invalid_input"
    INVALID_CONFIG = "invalid_config"
    INVALID_PLAN = "invalid_plan"
    INVALID_ARGUMENTS = "invalid_arguments"
    UNKNOWN_CAPABILITY = "unknown_capability"
    UNKNOWN_GOAL = "unknown_goal"
    TOO_LARGE = "too_large"

    NOT_FOUND = "not_found"
    AMBIGUOUS = "ambiguous"
    ALREADY_EXISTS = "already_exists"
    FORBIDDEN_PATH = "forbidden_path"
    CONFLICT = "conflict"
    IO_ERROR = "io_error"

    COMMAND_FAILED = "command_failed"
    CHECK_FAILED = "check_failed"
    NO_SANDBOX = "no_sandbox"
    DENIED = "denied"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"

    NO_MODEL = "no_model"
    PROVIDER_AUTH = "provider_auth"
    PROVIDER_QUOTA = "provider_quota"
    PROVIDER_ERROR = "provider_error"
    CONTEXT_OVERFLOW = "context_overflow"
    PARSE_ERROR = "parse_error"
    TOOL_ERROR = "tool_error"
    NO_PROGRESS = "no_progress"
    BUDGET_EXCEEDED = "budget_exceeded"
    NOT_ACHIEVED = "not_achieved"
    NEEDS_INPUT = "needs_input"

    BUS_UNAVAILABLE = "bus_unavailable"
    NO_AGENT = "no_agent"
    AGENT_LOST = "agent_lost"
    DEAD_LETTER = "dead_letter"
    UNSUPPORTED_VERSION = "unsupported_version"
    CORRUPT = "corrupt"
    INTERNAL = "internal"


# What the caller typed is at fault; the CLI exits with 2.
INPUT_CODES = frozenset(
    {
        Code.INVALID_INPUT,
        Code.INVALID_CONFIG,
        Code.INVALID_PLAN,
        Code.INVALID_ARGUMENTS,
        Code.UNKNOWN_CAPABILITY,
        Code.UNKNOWN_GOAL,
        Code.TOO_LARGE,
    }
)


class Failure(Struct, frozen=True, omit_defaults=True):
    """An error as it travels."""

    code: str
    message: str
    details: Any = None

    def brief(self) -> "Failure":
        return Failure(self.code, self.message[:2000])


class CoveyError(Exception):
    """An error that the caller can act on. Anything else that is raised is a bug."""

    def __init__(self, code: str, message: str, details: Any = None) -> None:
        super().__init__(str(code), message, details)
        self.code, self.message, self.details = str(code), message, details

    def __str__(self) -> str:
        return self.message

    @classmethod
    def of(cls, failure: Failure) -> "CoveyError":
        return cls(failure.code, failure.message, failure.details)

    @property
    def failure(self) -> Failure:
        return Failure(self.code, self.message, self.details)
