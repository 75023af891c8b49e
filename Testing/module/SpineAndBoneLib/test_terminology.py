from dataclasses import replace

import slicer

from bone_masking.bone_mask import NAMED_SEGMENTS, Segment
from vertebra_labeler.shared.base import terminology
from vertebra_labeler.shared.base.levels import ALL_LEVELS


def conceptOf(code):
    return code.GetCodeValue(), code.GetCodingSchemeDesignator(), code.GetCodeMeaning()


def loadedTypes():
    """Each category and type that Slicer lists for the extension, with its segment's name."""
    from SpineAndBoneLib.Startup import startUp

    startUp()
    logic, context = slicer.modules.terminologies.logic(), terminology.CONTEXT_NAME
    category, kind = slicer.vtkSlicerTerminologyCategory(), slicer.vtkSlicerTerminologyType()
    types = {}
    for number in range(logic.GetNumberOfCategoriesInTerminology(context)):
        logic.GetNthCategoryInTerminology(context, number, category)
        for index in range(logic.GetNumberOfTypesInTerminologyCategory(context, category)):
            logic.GetNthTypeInTerminologyCategory(context, category, index, kind)
            types[conceptOf(category), conceptOf(kind)] = kind.GetSlicerLabel()
    return types


def test_slicer_loads_exactly_the_engines_codes():
    levels = {(terminology.STRUCTURE, terminology.level_concept(n)): n for n in ALL_LEVELS}
    assert loadedTypes() == levels | {
        (terminology.TISSUE, terminology.BONE): "Bone",
        (terminology.STRUCTURE, terminology.VERTEBRA): "Vertebra",
        (terminology.STRUCTURE, terminology.SACRUM): "Sacrum",
        (terminology.STRUCTURE, terminology.RIB): "Rib",
        **{(terminology.STRUCTURE, terminology.rib_concept(n)): f"Rib {n}" for n in range(1, 14)},
        **{
            (terminology.STRUCTURE, concept): kind.capitalize()
            for kind, concept in terminology.BONES.items()
        },
    }


def test_each_level_has_a_code_of_its_own():
    codes = {terminology.level_concept(level)[:2] for level in ALL_LEVELS}
    assert len(codes - {terminology.VERTEBRA[:2]}) == len(ALL_LEVELS)


def test_every_segments_tag_is_in_the_loaded_terminology():
    types, entry = loadedTypes(), slicer.vtkSlicerTerminologyEntry()
    vertebrae = [Segment.vertebra(level, sure) for level in ALL_LEVELS for sure in (True, False)]
    for segment in (Segment(1), *vertebrae):
        logic = slicer.modules.terminologies.logic()
        assert logic.DeserializeTerminologyEntry(segment.terminology, entry)
        assert entry.GetTerminologyContextName() == terminology.CONTEXT_NAME
        name = types[conceptOf(entry.GetCategoryObject()), conceptOf(entry.GetTypeObject())]
        assert name == segment.name if segment.sure else name in ("Vertebra", "Sacrum")


def test_slicer_knows_each_sided_bone_by_its_name():
    loadedTypes()
    logic, entry = slicer.modules.terminologies.logic(), slicer.vtkSlicerTerminologyEntry()
    modifier = slicer.vtkSlicerTerminologyType()

    def listedName(segment):
        assert logic.DeserializeTerminologyEntry(segment.terminology, entry)
        where = terminology.CONTEXT_NAME, entry.GetCategoryObject(), entry.GetTypeObject()
        for index in range(logic.GetNumberOfTypeModifiersInTerminologyType(*where)):
            logic.GetNthTypeModifierInTerminologyType(*where, index, modifier)
            if conceptOf(modifier) == conceptOf(entry.GetTypeModifierObject()):
                return modifier.GetSlicerLabel()

    sided = [segment for segment in NAMED_SEGMENTS.values() if segment.side]
    assert [listedName(segment) for segment in sided] == [segment.name for segment in sided]
    assert listedName(replace(NAMED_SEGMENTS[57], sure=False)) == "Left rib"
