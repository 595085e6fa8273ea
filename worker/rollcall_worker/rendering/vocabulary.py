"""Text to ids and back, with control tokens kept apart from text that merely spells one.

Inside this package a string is *framed*: a control token's spelling means that token. Text from anywhere
else is first `quote`d, which puts invisible breaks into each such spelling, and `unquote`d on its way out.
"""

import codecs
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate, groupby, takewhile
from typing import Any

from transformers import AddedToken
from transformers.convert_slow_tokenizer import bytes_to_unicode

from rollcall_worker.rendering.errors import RenderError

# Noncharacters, which Unicode sets aside for a program's own use.
_BREAK, _CONTROL = "\ufdd0", "\ufdd1"
PLACEHOLDER = "\ufdd3"  # stands in for text, to find where a template puts it

_INVALID = re.compile(f"[\0\ud800-\udfff{_BREAK}{_CONTROL}{PLACEHOLDER}]")
_MAX_DEPTH = 100
_TAG = re.compile(r"[<\[].+[>\]]")
_UNCLOSED_TAG = re.compile(r"[<\[](?=[^\s<>\[\]]*\s*\Z)")
_BYTE_OF_CHARACTER = {character: byte for byte, character in bytes_to_unicode().items()}


def unquote(text: str) -> str:
    """Framed text as valid plain text."""
    return _INVALID.sub("\ufffd", text.replace(_BREAK, ""))


def map_strings(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    """A JSON value with every string changed, keys included."""
    if depth > _MAX_DEPTH:
        raise RenderError(f"JSON may be nested at most {_MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {change(key): map_strings(item, change, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change, depth + 1) for item in value]
    return change(value) if isinstance(value, str) else value


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise RenderError("This model has no tokenizer.json. Choose a copy of it that has one.")
        self._backend = backend = tokenizer.backend_tokenizer
        self._added = added = backend.get_added_tokens_decoder()
        # Markers such as `<tool_call>` are seldom flagged as special, so their shape counts too.
        self.control_ids: dict[str, int] = {
            token.content: id_
            for id_, token in added.items()
            if token.special or _TAG.fullmatch(token.content)
        }
        self._spellings = {id_: spelling for spelling, id_ in self.control_ids.items()}
        self.control_pattern = re.compile(f"({any_of(self.control_ids)})")
        self._byte_level = "ByteLevel" in str(backend.decoder)
        self.token_bytes: Callable[[int], bytes] = cache(self._token_bytes)

        # The same tokenizer, except that it knows each control token by a name that no text can hold.
        self._encoder = type(backend)(backend.model)
        self._encoder.normalizer, self._encoder.pre_tokenizer = backend.normalizer, backend.pre_tokenizer
        renamed = {id_: _renamed(t) if id_ in self._spellings else t for id_, t in added.items()}
        self._encoder.add_tokens(list(renamed.values()))
        self._real_ids = {self._encoder.token_to_id(token.content): id_ for id_, token in renamed.items()}
        self._adds_space = b"".join(map(self.token_bytes, self.encode("a"))) == b" a"

    def quote(self, text: str) -> str:
        """Plain text as framed text that holds no control token, and cannot become part of one."""
        text = self._break_spellings(_INVALID.sub("\ufffd", text))
        text = _UNCLOSED_TAG.sub(rf"\g<0>{_BREAK}", text)  # the template's next character could close it
        # Some templates write a schema's keys as tags.
        return _BREAK + text if f"<{text}>" in self.control_ids else text

    def encode(self, framed: str) -> list[int]:
        text = self.control_pattern.sub(rf"{_CONTROL}\g<0>", framed).replace(_BREAK, "")
        ids = []
        for id_ in self._encoder.encode(text, add_special_tokens=False).ids:
            if id_ in self._real_ids:
                ids.append(self._real_ids[id_])
            elif id_ in self._spellings:  # the word model found a control token among its own words
                ids += [
                    token.id for part in self._spellings[id_] for token in self._backend.model.tokenize(part)
                ]
            else:
                ids.append(id_)
        return ids

    def decode(self, ids: Sequence[int], *, partial: bool = False) -> str:
        """A turn as framed text. With `partial`, a character whose bytes are not all there is left off."""
        runs = [(control, list(run)) for control, run in groupby(ids, self._spellings.__contains__)]
        framed = ""
        for index, (control, run) in enumerate(runs, start=1):
            decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
            text = decoder.decode(
                b"".join(map(self.token_bytes, run)), final=not partial or index < len(runs)
            )
            framed += text if control else self._break_spellings(text.replace(_BREAK, "\ufffd"))
        return framed.removeprefix(" ") if self._adds_space else framed

    def count_tokens(self, ids: Sequence[int], *, before: str) -> int:
        """How many of `ids` begin before `before`, which is the end of their decoded text."""
        sizes = [len(self.token_bytes(id_)) for id_ in ids]
        end = sum(sizes) - len(before.replace(_BREAK, "").encode(errors="surrogateescape"))
        return len(list(takewhile(lambda start: start < end, accumulate(sizes, initial=0))))

    def _break_spellings(self, text: str) -> str:
        return self.control_pattern.sub(lambda spelling: _BREAK.join(spelling[0]), text)

    def _token_bytes(self, id_: int) -> bytes:
        if id_ in self._added:
            content: str = self._added[id_].content
            return (content if id_ in self._spellings else content.replace("▁", " ")).encode()
        piece: str = self._backend.id_to_token(id_) or ""  # a model may have more rows than its tokenizer
        if self._byte_level:
            return bytes(_BYTE_OF_CHARACTER[character] for character in piece)
        if byte := re.fullmatch("<0x(..)>", piece):
            return bytes.fromhex(byte[1])
        return piece.replace("▁", " ").encode()


def any_of(texts: Iterable[str]) -> str:
    """A regular expression for the longest of `texts` that fits."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _renamed(token: Any) -> Any:
    return AddedToken(
        _CONTROL + token.content, lstrip=token.lstrip, rstrip=token.rstrip, normalized=token.normalized
    )
