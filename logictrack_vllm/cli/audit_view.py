"""The audit of a finished chain, in the terminal."""

from logictrack_vllm.audit.proposals import Source
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.chains.claims import Kind
from logictrack_vllm.chains.report import Audit, Finding
from logictrack_vllm.cli.view import View, colour_of
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.search.events import Translated

_SOURCES = {Source.TEXT: "the text", Source.COMMON_SENSE: "common sense"}


class AuditView(View):
    def show(self, audit: Audit, title: str | None) -> None:
        if title:
            self._print((title, "bold underline"))
        self._problem(Translated(premises=audit.premises, claim=audit.claim, options=audit.options))
        self._chain(audit)
        if audit.reflection:
            self._print(("After reflection", "bold underline"))
            self._chain(audit.reflection)
        self._detail(audit.reflection_error and f"no reflection: {audit.reflection_error}", "red")

    def _chain(self, audit: Audit) -> None:
        for finding in audit.claims:
            if finding.status is not StepStatus.NOT_AUDITED:
                self._finding(finding)
        for source, name in _SOURCES.items():
            for each in (each for each in audit.proposals if each.source is source):
                self._detail(f"proposed from {name} for {each.step}, {each.outcome}: {each.text}")
        for aside in audit.skipped:
            self._detail(f'skipped as {aside.reason}: "{aside.text}"')
        self._answer(audit)
        for name, first in ("bad", audit.first_bad), ("unchecked", audit.first_unchecked):
            if first:
                place = f"claim {first.number}, line {first.line}"
                self._print((f"First {name} step ({place}): ", "bold"), (first.sentence, ""))
        self._console.print()

    def _finding(self, finding: Finding) -> None:
        said = finding.text
        if finding.kind not in (Kind.HOLDS, Kind.INFERRED, Kind.UNREAD):
            said = f"{finding.kind.capitalize()}: {said}"
        is_known = finding.status is StepStatus.REDUNDANT
        verdict = "known" if is_known else str(finding.status)
        if finding.uses and not finding.is_bad:
            verdict += f" from {', '.join(finding.uses)}"
        if finding.step:
            verdict += f", as {finding.step}"
        colour = "green" if is_known else colour_of(finding.status)
        self._print((f"{finding.number:<6}", "bold"), (f"{said}  ", ""), (verdict, colour))
        if not is_known:
            self._detail(to_text(finding.formula) if finding.formula else None)
            self._detail(finding.reason)
        if finding.uses and (miscited := [n for n in finding.cited if n not in finding.uses]):
            self._detail(f"it cites {', '.join(miscited)}, which the proof does not use")
