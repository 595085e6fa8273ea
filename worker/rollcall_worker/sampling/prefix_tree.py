"""Which tokens the sampler has computed, and in which slot of its cache each one lies."""

from array import array
from collections import OrderedDict
from dataclasses import dataclass, field

_NO_SLOT = -1


@dataclass(eq=False, slots=True)
class Node:
    token_id: int
    slot: int
    parent: "Node | None"
    children: dict[int, "Node"] = field(default_factory=dict)
    users: int = 0


@dataclass(eq=False, slots=True)
class Cursor:
    """A sequence's place in the tree. The nodes above it cannot be evicted."""

    node: Node
    slots: "array[int]" = field(default_factory=lambda: array("q"))


class PrefixTree:
    """One tree for each adapter, over a shared pool of slots, with the least recently used evicted."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.slots_used = 0
        self._roots: dict[str | None, Node] = {}
        # A node falls idle no sooner than its children, so the oldest entry is always a leaf.
        self._idle: OrderedDict[Node, None] = OrderedDict()

    def open(self, adapter_name: str | None) -> Cursor:
        return Cursor(self._roots.setdefault(adapter_name, Node(0, _NO_SLOT, None)))

    def follow(self, cursor: Cursor, token_id: int) -> bool:
        """Moves down to a token that is in the tree already, if it is."""
        child = cursor.node.children.get(token_id)
        if child is None:
            return False
        self._idle.pop(child, None)
        child.users += 1
        cursor.node = child
        cursor.slots.append(child.slot)
        return True

    @property
    def has_room(self) -> bool:
        return self.slots_used < self.capacity or bool(self._idle)

    def grow(self, cursor: Cursor, token_id: int) -> None:
        """Moves down to a new node, which the caller must then compute."""
        cursor.node.children[token_id] = Node(token_id, self._take_slot(), cursor.node)
        self.follow(cursor, token_id)

    def rewind(self, cursor: Cursor) -> None:
        """Moves back to the root. The nodes stay until their slots are needed."""
        while (node := cursor.node).parent is not None:
            node.users -= 1
            if node.users == 0:
                self._idle[node] = None
            cursor.node = node.parent
        del cursor.slots[:]

    def _take_slot(self) -> int:
        if self.slots_used < self.capacity:
            self.slots_used += 1
            return self.slots_used - 1
        oldest, _ = self._idle.popitem(last=False)
        assert oldest.parent is not None
        del oldest.parent.children[oldest.token_id]
        return oldest.slot
