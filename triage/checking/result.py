"""What a check found."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from triage.checking.checkout import Checkout
from triage.checking.findings import Finding, some
from triage.checking.injections import how_to_repeat
from triage.checking.missing import Gone
from triage.checking.order import in_order
from triage.rules.calls import Scope
from triage.rules.listed import Unsaid
from triage.rules.rule import Rule
from triage.source.site import Site
from triage.text import counted, printable
from triage.traces.log import Log, Recording

ADVICE = "Mend the code, waive the line with `# triage: ignore`, or make it known with `triage baseline`."
ABOUT_PATHS = "A report without a trace is from the source. If that code is old, run `triage baseline` once."


@dataclass(frozen=True)
class RuleResult:
    """How one rule fared."""

    rule: Rule
    scope: Scope
    triggers: int = 0
    new: int = 0
    known: int = 0
    """Violations that were passed."""
    waived: int = 0
    absent: tuple[str, ...] = ()
    """Its events that the log does not have."""
    unchecked: str = ""
    """Why it was not checked, or empty."""
    pack: str = ""
    note: str = ""
    name: str = ""
    """What files call it: its id or, in a pack, a short name."""
    traces: Sequence[int] = ()
    """The numbers of the traces that break it, whether that is known or new."""
    triggered: int = 0
    broken: int = 0
    tolerated: int = 0
    """In a log without call sites, the traces or objects that trigger it, that break it, and that may."""
    unit: str = "trace"
    """What those three count."""
    is_skipped: bool = False
    """Whether this log could never break it, for lack of data."""
    unsure: frozenset[Site] = frozenset()
    """Where the source may break it, in ways that are not sure enough to fail without a baseline."""

    @property
    def status(self) -> str:
        return "unchecked" if self.unchecked else "broken" if self.new else "known" if self.known else "held"

    @property
    def caveat(self) -> str:
        """What a reader should know even if nothing broke. No project uses all that a pack is about."""
        return "" if self.pack else self.unchecked or absence(self.absent)


@dataclass(frozen=True)
class Result:
    verdicts: Sequence[RuleResult]
    gathered: Sequence[Finding]
    """The findings before they are put in order."""
    traces: int
    events: int
    left_out: Sequence[str]
    origin: str
    """The file of rules, where a violation is shown if its log has no call sites."""
    gone: Sequence[Gone]
    recording: Recording
    checkout: Checkout | None
    """The project's source, if it was at hand."""
    log: Log

    @cached_property
    def findings(self) -> list[Finding]:
        """The new violations, the likeliest bug first."""
        return in_order(self.gathered, self.log, self.checkout)

    def entry(self, finding: Finding, trace: str = "") -> str:
        """Return a finding's text with its line of source, which may be secret, and goes into no file."""
        site, checkout = finding.site, self.checkout
        source = ""
        if checkout and site.line and checkout.at(site):
            source = checkout.lines(checkout.root / site.path)[site.line - 1]
        repeat = how_to_repeat(finding.log, finding.main.positions, self.origin)
        why = f"ranked as: {'; '.join(finding.why)}" if self.findings[1:] and finding.why else ""
        return "\n  ".join([finding.text(source, trace), *map(printable, filter(None, [repeat, why]))])

    @property
    def findings_for_files(self) -> list[Finding]:
        """With nothing in them that a system's log may hold as a value."""
        return [replace(finding, is_anonymous=True) for finding in self.findings]

    @property
    def lost(self) -> Sequence[str]:
        return self.recording.lost

    @property
    def faults(self) -> list[str]:
        """What fails the check, though it is no violation."""
        mend = "mark a test that hinders the recorder with @pytest.mark.triage_ignore"
        lost = [f"The recording lacks calls, in {', '.join(self.lost)}; {mend}"] if self.lost else []
        stopped = "The run stopped before its last test, so what was still open could not be judged"
        skipped = [one for one in self.left_out if not isinstance(one, Unsaid)]
        skipped += [one.rule.brief for one in self.verdicts if one.is_skipped]
        unjudged = [f"These cannot be checked, so mend or remove them: {some(skipped, 5)}"] * bool(skipped)
        return [*(one.text() for one in self.gone), *lost, *[stopped] * self.recording.stopped, *unjudged]

    @property
    def why_nothing_was_checked(self) -> str:
        """It is empty if a rule was checked, or if only some tests ran, which need not trigger any."""
        if self.checked or (self.verdicts and self.recording.partial):
            return ""
        where = "these traces" if self.events else "the source"
        cause = f"none of its rules was triggered in {where}" if self.verdicts else "it has no rules"
        return f"{self.origin}{self.origin and ': '}nothing was checked, as {cause}"

    @property
    def advice(self) -> list[str]:
        lines = [ADVICE] if any(finding.site.path.endswith(".py") for finding in self.findings) else []
        lines += [ABOUT_PATHS] if self.events and any(not len(one.calls) for one in self.findings) else []
        if self.unsure:
            books = sorted({one.pack or self.origin for one in self.verdicts if one.unsure})
            commands = " and ".join(f"`triage check {shlex.quote(book)} --paths all`" for book in books)
            lines.append(f"Passed {counted(self.unsure, 'unsure report')} on the source; see {commands}.")
        return lines

    @property
    def unsure(self) -> int:
        sites = {site for verdict in self.verdicts for site in verdict.unsure}
        return len(sites - {finding.site for finding in self.findings})

    @property
    def passed(self) -> bool:
        return not (self.why_nothing_was_checked or self.findings or self.faults)

    @property
    def checked(self) -> int:
        return sum(not verdict.unchecked for verdict in self.verdicts)

    @property
    def known(self) -> int:
        return sum(verdict.known for verdict in self.verdicts)

    @property
    def violations(self) -> int:
        """The calls to blame for new violations, each once for every rule that it breaks."""
        return sum(verdict.new for verdict in self.verdicts)

    def summary(self) -> str:
        found = "no new violations" if self.known else "no violations"
        if new := self.violations:
            found = f"{counted(len(self.findings), 'problem')}, with {counted(new, 'violation')}"
        elif not self.checked:
            found = "these tests trigger none" if self.recording.partial else "none was triggered"
        parts = [f"Checked {self.checked:,} of {counted(len(self.verdicts), 'rule')}: {found}."]
        if self.known:
            parts.append(f"Passed {counted(self.known, 'known violation')}.")
        if waived := sum(verdict.waived for verdict in self.verdicts):
            parts.append(f"Waived {counted(waived, 'violation')}.")
        if self.gone:
            parts.append(f"Failed on {counted(len(self.gone), 'name')} that cannot be found.")
        if self.lost or self.recording.stopped:
            parts.append("Failed, as the recording is not whole.")
        if self.left_out:
            parts.append(f"Left out, as no kind of rule here: {some(self.left_out, 5)}.")
        return " ".join(parts)


def absence(names: Sequence[str]) -> str:
    return f"the traces have no {' and no '.join(names)}" if names else ""
