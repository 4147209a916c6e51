"""A node's status on /diagnostics."""

from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue


@dataclass
class DiagnosticReport:
    """An error means that the node cannot work, and a warning that its output is degraded."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)

    def to_message(self, node_name: str) -> DiagnosticStatus:
        level = DiagnosticStatus.WARN if self.warnings else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if self.errors else level,
            name=node_name,
            message="; ".join(self.errors + self.warnings) or "running",
            hardware_id="none",
            values=[KeyValue(key=key, value=str(value)) for key, value in self.values.items()],
        )
