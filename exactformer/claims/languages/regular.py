"""Regular expressions with complement and intersection.

A state is what remains to be matched: Brzozowski's derivative. There are finitely many, since
unions and intersections are kept as sets.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from exactformer.claims.languages.references import ACCEPT, REJECT, Reference
from exactformer.claims.languages.words import require_tokens
from exactformer.errors import InputError, brief, located
from exactformer.model.model import Token

MAX_CHARACTERS = 20_000
MAX_NESTING = 40


@dataclass(frozen=True, eq=False)
class Expression:
    """Its `Expressions` makes each only once, so equal ones are identical."""

    operator: str
    parts: "tuple[Expression, ...] | frozenset[Expression]"
    matches_empty: bool


class Expressions:
    def __init__(self) -> None:
        self._made = cache(Expression)
        self.derivative = cache(self._derivative)
        self.nothing = self._made("|", frozenset(), False)
        self.empty = self._made("", (), True)

    def character(self, character: str) -> Expression:
        return self._made(f"={character}", (), False)

    def then(self, first: Expression, second: Expression) -> Expression:
        if self.nothing in (first, second):
            return self.nothing
        if self.empty in (first, second):
            return second if first is self.empty else first
        return self._made(".", (first, second), first.matches_empty and second.matches_empty)

    def repeated(self, part: Expression) -> Expression:
        return part if part.operator == "*" else self._made("*", (part,), True)

    def complement(self, part: Expression) -> Expression:
        return self._made("~", (part,), not part.matches_empty)

    def joined(self, operator: str, parts: Iterable[Expression]) -> Expression:
        """By | or &."""
        flat = frozenset(x for p in parts for x in (p.parts if p.operator == operator else [p]))
        if operator == "&" and self.nothing in flat:
            return self.nothing
        if len(flat) == 1:
            return next(iter(flat))
        holds = all if operator == "&" else any
        return self._made(operator, flat, holds(x.matches_empty for x in flat))

    def _derivative(self, expression: Expression, character: str) -> Expression:
        """It matches w if the expression matches the character followed by w."""
        after = []
        while expression.operator == ".":  # A loop, as a concatenation may be long.
            first, expression = expression.parts
            after.append(self.then(self.derivative(first, character), expression))
            if not first.matches_empty:
                return self.joined("|", after)
        inner = [self.derivative(part, character) for part in expression.parts]
        match expression.operator:
            case "|" | "&":
                after.append(self.joined(expression.operator, inner))
            case "*":
                after.append(self.then(inner[0], expression))
            case "~":
                after.append(self.complement(inner[0]))
            case operator if operator == f"={character}":
                after.append(self.empty)
        return self.joined("|", after)


class Regular(Reference):
    labels = (ACCEPT, REJECT)

    def __init__(self, text: str) -> None:
        self.text, self._expressions = text, Expressions()
        with located(f"cannot read the regular expression {brief(text)}"):
            parser = _Parser(text, self._expressions)
            self.start, self._characters = parser.whole(), parser.characters

    def step(self, state: Expression, token: Token) -> Expression:
        return self._expressions.derivative(state, str(token))

    def answer(self, state: Expression) -> str:
        return ACCEPT if state.matches_empty else REJECT

    def require_alphabet(self, alphabet: Sequence[Token]) -> None:
        require_tokens(sorted(self._characters), alphabet)

    def __str__(self) -> str:
        return f"accept if the word matches {self.text}, and else reject"


class _Parser:
    """Recursive descent. From the tightest: * + ?, then ~, concatenation, & and |."""

    def __init__(self, text: str, expressions: Expressions) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"it has more than {MAX_CHARACTERS:,} characters")
        self.unread, self.make = ["", *reversed(text)], expressions
        self.characters: set[str] = set()

    def accept(self, *wanted: str) -> str | None:
        return self.unread.pop() if self.unread[-1] in wanted else None

    def whole(self) -> Expression:
        expression = self.joined("|", 0)
        if self.accept(")"):
            raise InputError(r"a ) closes nothing; write \) for the token")
        return expression

    def joined(self, operator: str, depth: int) -> Expression:
        parts: list[Expression] = []
        while not parts or self.accept(operator):
            parts.append(self.joined("&", depth) if operator == "|" else self.sequence(depth))
        return self.make.joined(operator, parts)

    def sequence(self, depth: int) -> Expression:
        parts, whole = [], self.make.empty
        while self.unread[-1] not in ("", ")", "|", "&"):
            parts.append(self.factor(depth))
        for part in reversed(parts):
            whole = self.make.then(part, whole)
        return whole

    def factor(self, depth: int) -> Expression:
        if depth > MAX_NESTING:
            raise InputError(f"it nests more than {MAX_NESTING} deep")
        if self.accept("~"):
            return self.make.complement(self.factor(depth + 1))
        part, signs = self.operand(depth), set()
        while sign := self.accept("*", "+", "?"):
            signs.add(sign)
        if signs == {"+"}:
            return self.make.then(part, self.make.repeated(part))
        if signs == {"?"}:
            return self.make.joined("|", [part, self.make.empty])
        return self.make.repeated(part) if signs else part  # Any mixture of the three is *.

    def operand(self, depth: int) -> Expression:
        if self.accept("("):
            inner = self.joined("|", depth + 1)
            if not self.accept(")"):
                raise InputError(r"a ( is not closed; write \( for the token")
            return inner
        escaped, character = self.accept("\\"), self.unread.pop()
        if not character:
            raise InputError("it ends too soon")
        if not escaped and character in "*+?)|&":
            raise InputError(f"a {character} is out of place; write \\{character} for the token")
        self.characters.add(character)
        return self.make.character(character)
