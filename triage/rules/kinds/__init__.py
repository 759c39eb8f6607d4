"""Every kind of rule is registered here."""

from triage.rules.kinds.alternation import Alternation
from triage.rules.kinds.balance import Balance
from triage.rules.kinds.company import Apart, Together, With
from triage.rules.kinds.inside import Inside
from triage.rules.kinds.kind import Kind
from triage.rules.kinds.matched import Matched
from triage.rules.kinds.neighbours import Ends, Next, NotNext, Previous, Starts
from triage.rules.kinds.never import Never
from triage.rules.kinds.once import Once
from triage.rules.kinds.only import Only
from triage.rules.kinds.precedence import Precedence
from triage.rules.kinds.presence import Absent, AtLeast, AtMost, Choice, Exactly, Known, KnownErrors
from triage.rules.kinds.response import Response

_OF_ORDER = (Response, Precedence, Alternation, Never, Once, Only, Balance, Matched)
_OF_TRACES = (
    *(Absent, Known, KnownErrors, AtLeast, AtMost, Exactly, Choice),
    *(Starts, Ends, Next, Previous, NotNext, With, Together, Apart),
)

KIND: dict[str, Kind] = {kind.name: kind() for kind in (*_OF_ORDER, Inside, *_OF_TRACES)}
KINDS = tuple(KIND)
ORDER_KINDS = KINDS[: len(_OF_ORDER)]
"""Those that only say which calls come after which, as an API's rules do."""
LISTING_KINDS = (Known.name, KnownErrors.name)
"""Those that list the events which may occur."""
