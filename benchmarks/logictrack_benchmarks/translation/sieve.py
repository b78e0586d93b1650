"""Wrong formulas put to the guards directly, with no model."""

from dataclasses import dataclass
from random import Random

from logictrack_benchmarks.generated import Pair
from logictrack_benchmarks.translation.equivalence import Comparer, Match
from logictrack_benchmarks.translation.mutations import MUTATIONS, mutants
from logictrack_benchmarks.translation.records import Fate, Mutant
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.reading.translation.admission import checked
from logictrack_vllm.reading.translation.glossary import Glossary


@dataclass(frozen=True)
class Sieve:
    comparer: Comparer
    seed: int

    async def sift(self, pair: Pair) -> list[Mutant]:
        """One mutant of each kind. There are none if the guards refuse the right formula too."""
        if await self._fate(pair, pair.formula, guarded=True) == "refused":
            return []
        random, found = Random(f"{self.seed} {pair.text}"), []
        for name, mutation in MUTATIONS.items():
            if offered := mutants(pair.formula, mutation):
                formula = random.choice(offered)
                match = await self.comparer.match(formula, pair.formula)
                if match not in (Match.EQUIVALENT, Match.UNDECIDED):
                    found.append(await self._mutant(pair, name, formula))
        return found

    async def _mutant(self, pair: Pair, mutation: str, formula: Formula) -> Mutant:
        return Mutant(
            text=pair.text,
            gold=pair.formula,
            mutation=mutation,
            formula=formula,
            guarded=await self._fate(pair, formula, guarded=True),
            unguarded=await self._fate(pair, formula, guarded=False),
        )

    async def _fate(self, pair: Pair, formula: Formula, *, guarded: bool) -> Fate:
        try:
            admitted = checked(formula, pair.text, Glossary(), guarded=guarded)
        except FormulaError:
            return "refused"
        match = await self.comparer.match(admitted, pair.formula)
        return "repaired" if match is Match.EQUIVALENT else "passed"
