import slicer

from bone_masking.bone_mask import Segment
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
