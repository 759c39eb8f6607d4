"""Every kind of rule. Each is one file, and is registered here."""

from triage.rules.kinds.alternation import Alternation
from triage.rules.kinds.balance import Balance
from triage.rules.kinds.kind import Kind
from triage.rules.kinds.matched import Matched
from triage.rules.kinds.never import Never
from triage.rules.kinds.once import Once
from triage.rules.kinds.only import Only
from triage.rules.kinds.precedence import Precedence
from triage.rules.kinds.response import Response

_REGISTERED = (Response, Precedence, Alternation, Never, Once, Only, Balance, Matched)

KIND: dict[str, Kind] = {kind.name: kind() for kind in _REGISTERED}
KINDS = tuple(KIND)
