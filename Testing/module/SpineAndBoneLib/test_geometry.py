import numpy as np
import slicer
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from host.scene import transformNode, turn
from vertebra_labeler.shared.base.volume import Volume, swap_lps_ras

angles = st.tuples(*[st.floats(-180, 180)] * 3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(own=angles, parent=angles, spacing=st.tuples(*[st.floats(0.3, 5)] * 3))
def test_the_engine_and_the_views_agree_on_where_a_voxel_is(console, own, parent, spacing):
    from SpineAndBoneLib import Geometry

    scan = Volume(np.zeros((4, 5, 6), np.int16), turn(own) * [*spacing, 1])
    volume = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    Geometry.setScan(volume, scan)
    volume.SetAndObserveTransformNodeID(transformNode(turn(parent)).GetID())
    index = np.array([1.0, 2, 3])
    world = (turn(parent) @ [*swap_lps_ras(scan.to_lps(index)), 1])[:3]
    np.testing.assert_allclose(Geometry.indexToWorld(volume, index), world, atol=1e-6)
    np.testing.assert_allclose(Geometry.worldToIndex(volume, world), index, atol=1e-6)
    seen = Geometry.worldScanOf(volume).to_lps(index)
    np.testing.assert_allclose(seen, swap_lps_ras(world), atol=1e-6)
