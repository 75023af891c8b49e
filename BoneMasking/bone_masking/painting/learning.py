"""Finding, across the scan, the mistakes that are like those which the user has corrected."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from vertebra_labeler.shared.base.volume import Array

from .places import Place, described, suspect_places
from .things import Things

_QUANTILES = (0.25, 0.5, 0.9)  # Of density: marrow or rim, the bulk, and cortex.
# What counts as a difference of 1: in compressed density, in its spread, in contact, and in the
# model's logit, of which no more than the last figure counts.
_DENSITY_UNIT, _SPREAD_UNIT, _CONTACT_UNIT, _SURENESS_UNIT = 0.7, 0.25, 0.5, 1.0
_SURE_LOGIT = 3.0
# In log odds of being wrong, a suggestion may fall this far short of the correction that it is
# like. No correction asks for more than the second figure.
_LESS_SUSPECT, _MOST_ASKED = 0.8, 1.2
_LEAST_ODDS = -2.0  # A correction of what looked plainly right is unlike every suspect place.
# Erasing from the skeleton itself does most harm, so that goes little beyond the correction's size.
_JOINED_SHARE, _MOST_GROWTH = 0.05, 3
_SIZE_CAUTION = 0.4  # The larger than the correction it is, the more suspect it must be.
# The likelier a place is to be wrong, up to a limit, the less alike it need be.
_ALIKE, _LATITUDE, _MOST_ODDS = 1.75, 0.33, 6.0


@dataclass(frozen=True)
class _Example:
    masked: bool
    in_skeleton: bool  # Whether it is masked, and firmly joined to the rest.
    millilitres: float
    traits: Array
    odds: float  # The log odds that it is wrong, by the second opinion.

    def distance(self, other: "_Example") -> float:
        return (
            np.square(self.traits - other.traits).sum() if self.masked == other.masked else np.inf
        )


def like_mistakes(things: Things, present: Array, corrected: Array, settled: Array) -> list[Place]:
    """The places whose label should change as that of the `corrected` supervoxels did.

    None has a `settled` supervoxel. Those that are not corrected are examples of what is right.
    """
    before = present ^ corrected
    mistakes = [each for each in _examples(things, before, corrected) if each.odds > _LEAST_ODDS]
    confirmed = _examples(things, before, settled & ~corrected)

    def is_like_a_mistake(place: _Example) -> bool:
        nearest_right = min((place.distance(right) for right in confirmed), default=np.inf)
        return any(
            place.distance(mistake) < min(_ALIKE + _LATITUDE * place.odds**2, nearest_right)
            and place.odds > min(mistake.odds - _LESS_SUSPECT, _MOST_ASKED)
            and place.odds > _SIZE_CAUTION * np.log(place.millilitres / mistake.millilitres)
            and not (place.in_skeleton and place.millilitres > _MOST_GROWTH * mistake.millilitres)
            for mistake in mistakes
        )

    places = suspect_places(things, present, settled)
    return [place for place in places if is_like_a_mistake(_example(things, place))]


def _examples(things: Things, labels: Array, chosen: Array) -> list[_Example]:
    """One for each connected piece of a selection."""
    first, second = things.canvas.measures.graph.first, things.canvas.measures.graph.second
    joined = chosen[first] & chosen[second] & (labels[first] == labels[second])
    return [_example(things, place) for place in described(things, labels, chosen, joined)]


def _example(things: Things, place: Place) -> _Example:
    measures = things.canvas.measures
    members = place.supervoxels[np.argsort(measures.density[place.supervoxels])]
    sizes = measures.sizes[members]
    shares = (sizes.cumsum() - sizes / 2) / sizes.sum()
    sureness = things.canvas.all_logits[members].clip(-_SURE_LOGIT, _SURE_LOGIT)
    traits = np.r_[
        np.interp(_QUANTILES, shares, measures.density[members]) / _DENSITY_UNIT,
        np.average(measures.spread[members], weights=sizes) / _SPREAD_UNIT,
        place.contact / _CONTACT_UNIT,
        np.average(sureness, weights=sizes) / _SURENESS_UNIT,
    ]
    in_skeleton = place.masked and place.contact > _JOINED_SHARE
    odds = min(logit(min(place.chance, 1)), _MOST_ODDS)
    return _Example(place.masked, in_skeleton, place.millilitres, traits, odds)
