"""The names that textbooks and students use for the quantities of the working."""

import re
from collections.abc import Iterable, Iterator

from regformula.errors import RegformulaError, listed
from regformula.prepare.sum_names import name_key
from regformula.working.graph import Graph

# Each pattern is matched against a name's key, and leads to the first of its keys that the model
# has. Case, punctuation, hats and Greek letters are gone by then: SE(β̂₁) is "sebeta1".
_SYNONYMS = {
    r"b1": "ownslope",
    r"b(\d*)": r"beta\1",
    r"beta1|slope": "ownslope beta",
    r"slope(\d+)": r"beta\1",
    r"beta0|a|intercept|constant": "ownintercept intercept beta0",
    r"sse|sserr(or)?|ssres(id|idual)?|ssw|sswithin|resss": "ownrss rss",
    r"sse(\d+|parallel|single)": r"rss\1",
    r"ssreg(ression)?|regss|ssm|ssmodel|ssb|ssbetween|sstr|sstreat(ments?)?": "ssr",
    r"tss|ssto|sstot(al)?|syy": "sst",
    r"mse|mserr(or)?|msres(id|idual)?|msw|mswithin|sigma2": "owns2 s2",
    r"msreg(ression)?|msm|msmodel|msb|msbetween|mstr|mstreat(ments?)?": "msr",
    r"sigma|rmse|rse": "owns s",
    r"dfe|dferr(or)?|dfres(id|idual)?|dfw|dfwithin|nu": "owndf df",
    r"dfr|dfreg(ression)?|dfm|dfb|dfbetween": "dfmodel",
    r"dft|dftot": "dftotal",
    r"rsq|rsquared?": "r2",
    r"adj(usted)?(r2|rsq|rsquared?)|(r2|rsq|rsquared?)(a|adj|adjusted)|ra2|radj2": "r2adj",
    r"fstat(istic)?|fratio|fvalue|fobs|f0": "f",
    r"pvalue|pval": "pt p",
    r"t|tstat(istic)?|tvalue|tobs|statistic": "t t1",
    r"(t|f)(critical|table|star)": r"\1crit",
    r"stderr(or)?": "se",
    r"(ci)?(low|lower)": "cilow",
    r"(ci)?(high|upper)": "cihigh",
    r"contrast(se|low|high)": r"ci\1 \1",
    r"fit|fitted|prediction|y0": "yhat",
    r"se(pred|mean)": r"\1se",
    r"pi(low|high)": r"pred\1",
    r"(.+)lower": r"\1low",
    r"(.+)upper": r"\1high",
    r"rxy|corr(elation)?": "r",
    r"r(\d)?x(\d)(y?)|rx(\d)x(\d)": r"r\1\2\3\4\5",
    r"mean([xy]\d*)|([xy]\d*)mean": r"\1\2bar",
    r"([xy])(\d+)bar": r"\1bar\2",
    r"xbar(\d)": r"x\1bar",
    r"s[sp](xx|xy|yy)(\d*)": r"s\1\2",
    r"ss([xy])(\d*)": r"s\1\1\2",
    r"syx(\d+)": r"sxy\1 s\1y",
    r"s([xy])(\d+)([xy])\2": r"s\1\3\2 s\2\2",
    r"sx(\d)x(\d)|s(\d)(\d)": r"s\1\2\3\4 s\2\1\4\3",
    r"sx(\d)y|sy(\d)": r"s\1\2y",
    r"([xy])([xy])(\d?)": r"\1t\2\3",
    r"xx1|xtx1|(xx|xtx)inv(erse)?|inv(xx|xtx)": "xtxinv",
}
_PART_FIRST = re.compile(r"(se|s(?=b)|t|p)(?:of)?(.+)")
_PART_LAST = re.compile(r"(.+?)(se|t|p|low|high)")


class Names:
    """Finds the quantity that a name means in one working."""

    def __init__(self, graph: Graph, further: Iterable[str] = ()) -> None:
        self._graph = graph
        own = {name: name for name in (*graph.quantities, *further)}
        self._exact = graph.aliases | own
        self._by_key = {name_key(name): meant for name, meant in own.items()}
        # A label such as x² or g[T.b] loses too much as a key, so it is taken only as written.
        plain = (name for name in graph.aliases if re.fullmatch(r"[\w ]+", name, re.ASCII))
        self._by_key = {name_key(name): graph.aliases[name] for name in plain} | self._by_key

    def find(self, name: object) -> str | None:
        """Give the working's own name for a value, if it has one."""
        return self._exact.get(str(name)) or self._by_synonym(name_key(str(name)[:100]), 3)

    def require(self, name: object) -> str:
        """Refuse an unknown name. None is suggested, as a similar name is another quantity."""
        if found := self.find(name):
            return found
        raise RegformulaError(
            f"There is no working value {name!r}. The names are "
            f"{listed(self._graph.quantities, 80)}. A fitted value needs at=, and a contrast "
            f"needs contrast=. {self._graph.limitation}".strip()
        )

    def _by_synonym(self, key: str, depth: int) -> str | None:
        if key in self._by_key or not depth:
            return self._by_key.get(key)
        found = (self._by_synonym(other, depth - 1) for other in _synonyms(key))
        return next(filter(None, found), None) or self._part(key)

    def _part(self, key: str) -> str | None:
        """Find the standard error, t, p or a limit of an estimate, as in se(b1), t1 or b1_low."""
        first, last = _PART_FIRST.fullmatch(key), _PART_LAST.fullmatch(key)
        for part, of in filter(None, [first and first.groups(), last and last.groups()[::-1]]):
            estimate = self._by_synonym(f"beta{of}" if of.isdigit() else of, 2)
            if found := self._exact.get(f"{estimate}_{'se' if part == 's' else part}"):
                return found
        return None


def _synonyms(key: str) -> Iterator[str]:
    for pattern, keys in _SYNONYMS.items():
        if match := re.fullmatch(pattern, key):
            yield from match.expand(keys).split()
