"""What a selector was asked to do, checked against the table's columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._encoding.plan import Plan
from ._encoding.sources import Source, plan_source
from ._input.containers import find_columns
from ._input.dataset import Reading
from ._input.target import is_censored
from ._methods import Method
from ._methods.choice import METHODS
from ._methods.problem import Features, Problem, pose_problem
from ._stop import StopRule


def _read_groups(groups: Mapping[Any, Any], names: list[Any]) -> dict[str, list[int]]:
    found, owners = {}, dict[int, Any]()
    for name, chosen in groups.items():
        found[str(name)] = columns = find_columns(chosen, names, f"feature_groups[{name!r}]")
        if not columns:
            raise ValueError(f"feature_groups[{name!r}] has no columns.")
        for j in columns:
            if owners.setdefault(j, name) != name:
                raise ValueError(
                    f"feature_groups overlap: column {names[j]!r} is in both "
                    f"{owners[j]!r} and {name!r}."
                )
    clashes = [name for j, name in enumerate(names) if found and name in found and j not in owners]
    if clashes:
        raise ValueError(f"feature_groups has the name {clashes[0]!r}, which is also a column's.")
    return found


@dataclass(frozen=True)
class Job:
    method: str
    reading: Reading
    features: Features
    stored_groups: dict[str, list[int]]
    source: Source | None = None
    given: tuple[Any, ...] = ()  # X, y, the weights and the groups, as the user gave them

    @staticmethod
    def of(selector: Any, names: list[Any], y: Any) -> "Job":
        declared, chosen = None, selector.categorical_features
        if not isinstance(chosen, str):
            declared = np.zeros(len(names), bool)
            declared[
                [] if chosen is None else find_columns(chosen, names, "categorical_features")
            ] = True
        types = (
            selector.target_type,
            selector.weight_type,
            bool(selector.time_ordered),
            is_censored(y),
        )
        reading = Reading(
            names, declared, *types, needs_numbers=METHODS[selector.method].needs_numbers
        )
        groups = _read_groups(selector.feature_groups or {}, names)
        return Job(selector.method, reading, Features.of(len(names), list(groups.values())), groups)

    def on(self, source: Source, *given: Any) -> "Job":
        return replace(self, source=source, given=given or self.given)

    @property
    def feature_names(self) -> list[Any]:
        if not self.stored_groups:
            return list(self.reading.names)
        grouped = {min(columns): name for name, columns in self.stored_groups.items()}
        return [grouped.get(j, self.reading.names[j]) for j in self.features.firsts.tolist()]

    def included(self, include: Any, rule: StopRule) -> list[int]:
        """The features that `include` names, by their columns or as groups."""
        if include is None:
            return []
        items = [include] if isinstance(include, str) else list(include)
        items = [
            self.stored_groups[x][0] if isinstance(x, str) and x in self.stored_groups else x
            for x in items
        ]
        columns = find_columns(items, list(self.reading.names), "include")
        features = list(dict.fromkeys(self.features.owners[columns].tolist()))
        if len(features) > rule.most:
            bound = "max_features" if rule.automatic else "n_features_to_select"
            raise ValueError(
                f"include has {len(features)} columns, but {bound} allows {rule.most}."
            )
        return features

    def plan(self) -> Plan:
        assert self.source
        plan = plan_source(self.source, self.reading)
        asked = {
            "a censored target": self.reading.is_censored,
            "several targets": len(plan.schema.targets) > 1,
            "feature_groups": bool(self.features.groups),
        }
        for what, is_asked in asked.items():
            if is_asked and not METHODS[self.method].is_general:
                raise ValueError(
                    f"method={self.method!r} cannot take {what}. method='adaptive' can."
                )
        return plan

    def start(self, plan: Plan | None = None) -> tuple[Problem, Method]:
        """Code the table, and measure each feature alone."""
        assert self.source
        table = self.source.encode(plan or self.plan(), self.reading.needs_numbers)
        problem = pose_problem(table, self.features)
        return problem, METHODS[self.method].make(problem, self.reading)
