cmake_minimum_required(VERSION 3.28.0 FATAL_ERROR)

project(SpineAndBone)

# A placeholder until the repository has a public address. SpineAndBone.json has it too.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerSpineAndBone")
set(EXTENSION_CONTRIBUTORS "SpineAndBone contributors")
set(EXTENSION_DESCRIPTION "Names the vertebrae of a CT in seconds, says when it is unsure, and fixes a miscount with one edit. Masks the whole skeleton, and finishes the mask by painting supervoxels.")
set(EXTENSION_ICONURL "${EXTENSION_HOMEPAGE}/raw/main/Resources/SpineAndBone.png")
set(EXTENSION_SCREENSHOTURLS "${EXTENSION_HOMEPAGE}/raw/main/Resources/Screenshots/VertebraLabeler.png ${EXTENSION_HOMEPAGE}/raw/main/Resources/Screenshots/BoneMasking.png")
set(EXTENSION_DEPENDS "PyTorch")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(VertebraLabeler)
add_subdirectory(BoneMasking)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
