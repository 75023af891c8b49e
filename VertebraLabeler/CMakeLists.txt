set(MODULE_NAME VertebraLabeler)

set(MODULE_PYTHON_SCRIPTS
  VertebraLabeler.py
  SpineAndBoneLib/Dependencies.py
  SpineAndBoneLib/Export.py
  SpineAndBoneLib/Frames.py
  SpineAndBoneLib/Geometry.py
  SpineAndBoneLib/JobBar.py
  SpineAndBoneLib/JobLogic.py
  SpineAndBoneLib/ModelSettings.py
  SpineAndBoneLib/Sample.py
  SpineAndBoneLib/Widgets.py
  SpineAndBoneLib/WorkerClient.py
  SpineAndBoneLib/__init__.py
  VertebraLabelerLib/CorrectionTools.py
  VertebraLabelerLib/LevelsView.py
  VertebraLabelerLib/Logic.py
  VertebraLabelerLib/Panel.py
  VertebraLabelerLib/PointDisplay.py
  VertebraLabelerLib/PointList.py
  VertebraLabelerLib/Review.py
  VertebraLabelerLib/SelfTest.py
  VertebraLabelerLib/SliceViews.py
  VertebraLabelerLib/__init__.py
  vertebra_labeler/__init__.py
  vertebra_labeler/__main__.py
  vertebra_labeler/centre_line.py
  vertebra_labeler/cli/__init__.py
  vertebra_labeler/cli/commands.py
  vertebra_labeler/cli/label_work.py
  vertebra_labeler/constraints.py
  vertebra_labeler/corrections.py
  vertebra_labeler/datasets/__init__.py
  vertebra_labeler/datasets/examples.py
  vertebra_labeler/datasets/layouts.py
  vertebra_labeler/datasets/preparation.py
  vertebra_labeler/datasets/store.py
  vertebra_labeler/decoding/__init__.py
  vertebra_labeler/decoding/anchors.py
  vertebra_labeler/decoding/lattice.py
  vertebra_labeler/decoding/scores.py
  vertebra_labeler/decoding/spine_states.py
  vertebra_labeler/detection/__init__.py
  vertebra_labeler/detection/btrfly.py
  vertebra_labeler/detection/localiser.py
  vertebra_labeler/detection/localising.py
  vertebra_labeler/detection/model.py
  vertebra_labeler/detection/observing.py
  vertebra_labeler/detection/projections.py
  vertebra_labeler/errors.py
  vertebra_labeler/evaluation/__init__.py
  vertebra_labeler/evaluation/analysis.py
  vertebra_labeler/evaluation/plots.py
  vertebra_labeler/evaluation/predictions.py
  vertebra_labeler/evaluation/report.py
  vertebra_labeler/evaluation/run.py
  vertebra_labeler/evaluation/scoring.py
  vertebra_labeler/evaluation/stress.py
  vertebra_labeler/evidence.py
  vertebra_labeler/jobs.py
  vertebra_labeler/labeller.py
  vertebra_labeler/labelling.py
  vertebra_labeler/outputs/__init__.py
  vertebra_labeler/outputs/dicom_report.py
  vertebra_labeler/outputs/markups.py
  vertebra_labeler/outputs/preview.py
  vertebra_labeler/outputs/straight_views.py
  vertebra_labeler/paper/__init__.py
  vertebra_labeler/paper/adversaries.py
  vertebra_labeler/paper/experiments.py
  vertebra_labeler/paper/inference.py
  vertebra_labeler/paper/network.py
  vertebra_labeler/paper/task.py
  vertebra_labeler/paper/views.py
  vertebra_labeler/reading/__init__.py
  vertebra_labeler/reading/dicom/__init__.py
  vertebra_labeler/reading/dicom/phases.py
  vertebra_labeler/reading/dicom/references.py
  vertebra_labeler/reading/dicom/series.py
  vertebra_labeler/reading/dicom/slices.py
  vertebra_labeler/reading/dicom/stacking.py
  vertebra_labeler/reading/image_files.py
  vertebra_labeler/reading/itk_images.py
  vertebra_labeler/shared/__init__.py
  vertebra_labeler/shared/base/__init__.py
  vertebra_labeler/shared/base/archives.py
  vertebra_labeler/shared/base/centre_files.py
  vertebra_labeler/shared/base/corpus.py
  vertebra_labeler/shared/base/extras.py
  vertebra_labeler/shared/base/files.py
  vertebra_labeler/shared/base/formats.py
  vertebra_labeler/shared/base/levels.py
  vertebra_labeler/shared/base/model_files.py
  vertebra_labeler/shared/base/progress.py
  vertebra_labeler/shared/base/scan_checks.py
  vertebra_labeler/shared/base/tables.py
  vertebra_labeler/shared/base/tensor_file.py
  vertebra_labeler/shared/base/volume.py
  vertebra_labeler/shared/fitting/__init__.py
  vertebra_labeler/shared/fitting/batches.py
  vertebra_labeler/shared/fitting/checkpoint.py
  vertebra_labeler/shared/fitting/learner.py
  vertebra_labeler/shared/fitting/loop.py
  vertebra_labeler/shared/fitting/ranks.py
  vertebra_labeler/shared/fitting/settings.py
  vertebra_labeler/shared/fitting/task.py
  vertebra_labeler/shared/nets/__init__.py
  vertebra_labeler/shared/nets/devices.py
  vertebra_labeler/shared/nets/layers.py
  vertebra_labeler/shared/nets/loading.py
  vertebra_labeler/shared/nets/resampling.py
  vertebra_labeler/shared/nets/unet.py
  vertebra_labeler/shared/reports/__init__.py
  vertebra_labeler/shared/reports/tables.py
  vertebra_labeler/shared/running/__init__.py
  vertebra_labeler/shared/running/arguments.py
  vertebra_labeler/shared/running/cohort.py
  vertebra_labeler/shared/running/cohort_job.py
  vertebra_labeler/shared/running/cohort_summary.py
  vertebra_labeler/shared/running/finding.py
  vertebra_labeler/shared/running/single.py
  vertebra_labeler/shared/running/work.py
  vertebra_labeler/shared/running/worker.py
  vertebra_labeler/shared/simulation/__init__.py
  vertebra_labeler/shared/simulation/augmentation.py
  vertebra_labeler/shared/simulation/deformation.py
  vertebra_labeler/shared/simulation/drawing.py
  vertebra_labeler/shared/simulation/mask_centres.py
  vertebra_labeler/shared/simulation/synthesis.py
  vertebra_labeler/training/__init__.py
  vertebra_labeler/training/btrfly_loss.py
  vertebra_labeler/training/btrfly_task.py
  vertebra_labeler/training/fine_tuning.py
  vertebra_labeler/training/localiser_task.py
  vertebra_labeler/training/run.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/SpineAndBoneChestCT.png
  Resources/Icons/VertebraLabeler.png
  vertebra_labeler/weights/MODEL_CARD.md
  vertebra_labeler/weights/btrfly.json
  vertebra_labeler/weights/btrfly.safetensors
  vertebra_labeler/weights/localiser.json
  vertebra_labeler/weights/localiser.safetensors
  )

slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  WITH_GENERIC_TESTS
  )

# The macro would copy a file from outside this folder to outside the installed one.
set(sample ${PROJECT_SOURCE_DIR}/Resources/SpineAndBoneChestCT.nii.gz)
file(COPY ${sample} DESTINATION ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}/Resources)
install(FILES ${sample}
  DESTINATION ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}/Resources
  COMPONENT RuntimeLibraries
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
endif()
