"""The paper's other classifiers, trained on the same supervoxels as the project's own."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import mutual_info_score
from sklearn.svm import SVC

from bone_masking.classification.linear import Linear
from bone_masking.evaluation.scoring import ScanScore
from bone_masking.supervoxels.features import Columns
from bone_masking.training.classifiers import fit_unary
from bone_masking.training.run import split
from bone_masking.training.supervoxel_samples import SupervoxelSample, draw_samples, joined
from bone_masking.training.training_set import TrainingSet
from vertebra_labeler.shared.base.volume import Array

Scorer = Callable[[Columns], Array]

_PAPER_GROUPS = ("intensity", "boundary", "shape")
_MRMR_FEATURES = 12
_SVM_ROWS, _FOREST_ROWS = 4000, 30_000


@dataclass(frozen=True)
class Comparisons:
    """Fits the other classifiers on a corpus's training masks, and applies them to scored scans."""

    data: Path
    review: Path | None

    def __call__(
        self, scores: Mapping[str, ScanScore]
    ) -> tuple[dict[str, list[Array]], dict[str, float]]:
        """Each classifier's scores for each scan, and an mRMR ranking."""
        cases = TrainingSet(self.data, self.review)
        fitted, results = {}, defaultdict(list)
        for score in scores.values():
            if (masker := score.masker) not in fitted:
                held_out = {name for name, other in scores.items() if other.masker is masker}
                training, _ = split(cases.masked, cases.with_their_subjects(held_out))
                fitted[masker] = fit_comparisons(
                    draw_samples(masker.networks["bone"], training, [])
                )
            scorers, ranking = fitted[masker]
            for row, scorer in scorers.items():
                results[row].append(scorer(score.features.columns))
        return results, ranking


def mrmr_ranking(columns: Columns, labels: Array) -> dict[str, float]:
    """Features in order of choice, each with its relevance less its mean redundancy."""
    levels = {
        name: np.digitize(values, np.quantile(values, np.arange(1, 8) / 8))
        for name, values in columns.items()
    }
    relevance = {name: mutual_info_score(labels, level) for name, level in levels.items()}
    redundancy, ranking = dict.fromkeys(levels, 0.0), dict[str, float]()
    while redundancy:
        merit = {n: relevance[n] - total / max(len(ranking), 1) for n, total in redundancy.items()}
        best = max(merit, key=merit.__getitem__)
        ranking[best] = float(merit[best])
        del redundancy[best]
        for name in redundancy:
            redundancy[name] += mutual_info_score(levels[best], levels[name])
    return ranking


def fit_comparisons(
    samples: Sequence[SupervoxelSample],
) -> tuple[dict[str, Scorer], dict[str, float]]:
    """Scorers, which are above zero for bone, and the mRMR ranking of the paper's features."""
    everything = joined([sample.features.columns for sample in samples])
    shares = np.concatenate([sample.bone_share for sample in samples])
    sizes = np.concatenate([sample.known_voxels for sample in samples])
    by_volume = np.random.default_rng(0).choice(len(sizes), _FOREST_ROWS, p=sizes / sizes.sum())
    labels = shares[by_volume] > 0.5

    def of_groups(*groups: str) -> Columns:
        return {name: v for name, v in everything.items() if name.split(":")[0] in groups}

    def sparse(columns: Columns) -> Scorer:
        return fit_unary(columns, shares, sizes).scores

    def nonlinear(columns: Columns) -> tuple[Scorer, Scorer]:
        design = Linear.standardising(columns).design
        rows = design({name: values[by_volume] for name, values in columns.items()})
        svm = SVC(C=100, gamma=0.01).fit(rows[:_SVM_ROWS], labels[:_SVM_ROWS])
        forest = RandomForestClassifier(50, min_samples_leaf=5, random_state=0).fit(rows, labels)
        return (
            lambda new: svm.decision_function(design(new)),
            lambda new: forest.predict_proba(design(new))[:, 1] - 0.5,
        )

    paper = of_groups(*_PAPER_GROUPS)
    ranking = mrmr_ranking({name: values[by_volume] for name, values in paper.items()}, labels)
    scorers = {f"{group} alone": sparse(of_groups(group)) for group in (*_PAPER_GROUPS, "network")}
    scorers["paper's groups: mRMR's first 12"] = sparse(
        {name: paper[name] for name in list(ranking)[:_MRMR_FEATURES]}
    )
    for title, columns in (("paper's groups", paper), ("all groups", everything)):
        scorers[f"{title}: sparse Bayesian"] = sparse(columns)
        scorers[f"{title}: RBF SVM"], scorers[f"{title}: random forest"] = nonlinear(columns)
    return scorers, ranking
