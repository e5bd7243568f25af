"""The `[input]` section: settings that settle what a file leaves ambiguous."""

from fairveil.plan.base import Section


class Input(Section):
    pass
