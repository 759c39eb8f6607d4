"""Records the further calls on a standard resource that a rule is about: a second close, or a use."""

import sys
from collections.abc import Callable
from typing import Any

from .catalogue import Kind, layers
from .patching import Listener, Then, hear
from .resources import PROJECT, Frame, Resource, Resources

Wanted = Callable[[Frame, Any], object]


class Uses:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.heard: set[tuple[type, str]] = set()

    def hear(self, kind: Kind, owner: type, method: str, listen: Listener | None, wanted: Wanted) -> None:
        """As `patching.hear`, and if the method is asked for, write each call that `listen` does not."""
        self.heard.add((owner, method))
        if method not in self.resources.asked(kind):
            return hear(owner, method, listen, wanted)

        def both(frame: Frame, thing: object, *arguments: object) -> Then | None:
            self.write(self._find(thing), method, frame)
            return listen(frame, thing, *arguments) if listen and wanted(frame, thing) else None

        def failed(thing: object) -> None:
            self.failed(self._find(thing), sys._getframe(2))

        def either(frame: Frame, thing: object) -> object:
            return wanted(frame, thing) or self._is_event(self._find(thing), method, frame)

        return hear(owner, method, both, either, failed)

    def hear_the_rest(self, kind: Kind, *owners: type) -> None:
        for owner in owners:
            for method in self.resources.asked(kind):
                if (owner, method) not in self.heard and callable(getattr(owner, method, None)):
                    self.hear(kind, owner, method, None, lambda *_: False)

    def write(self, resource: Resource | None, method: str, frame: Frame) -> None:
        if resource:
            resource.use = None
            if self._is_event(resource, method, frame):
                resource.use = self.resources.write(resource, method, self.resources.site(frame))

    def _is_event(self, resource: Resource | None, method: str, frame: Frame) -> bool:
        """Whether the project's own code makes the call, and it is not the one that ends the resource."""
        if (
            not resource
            or not frame
            or (resource.number in self.resources.unended and method in resource.kind.endings())
        ):
            return False
        return self.resources.role(frame) == PROJECT

    def failed(self, resource: Resource | None, frame: Frame) -> None:
        if resource and resource.use:
            self.resources.recorder.handovers.raised(resource.use, frame)

    def _find(self, thing: object) -> Resource | None:
        for each in layers(thing):
            resource = self.resources.find(each) or self.resources.ended.get(id(each))
            if resource and resource.type == id(type(each)) and (not resource.ref or resource.ref() is each):
                return resource
        return None
