set(MODULE_NAME VertebraLabeler)

set(MODULE_PYTHON_SCRIPTS
  VertebraLabeler.py
  VertebraLabelerLib/CorrectionTools.py
  VertebraLabelerLib/Dependencies.py
  VertebraLabelerLib/Geometry.py
  VertebraLabelerLib/JobBar.py
  VertebraLabelerLib/JobLogic.py
  VertebraLabelerLib/LevelsView.py
  VertebraLabelerLib/Logic.py
  VertebraLabelerLib/ModelSettings.py
  VertebraLabelerLib/Panel.py
  VertebraLabelerLib/PointDisplay.py
  VertebraLabelerLib/PointList.py
  VertebraLabelerLib/Review.py
  VertebraLabelerLib/Sample.py
  VertebraLabelerLib/SelfTest.py
  VertebraLabelerLib/SliceViews.py
  VertebraLabelerLib/Sources.py
  VertebraLabelerLib/Widgets.py
  VertebraLabelerLib/WorkerClient.py
  VertebraLabelerLib/__init__.py
  vertebra_labeler/__init__.py
  vertebra_labeler/__main__.py
  vertebra_labeler/anchors.py
  vertebra_labeler/archives.py
  vertebra_labeler/centre_line.py
  vertebra_labeler/cli.py
  vertebra_labeler/cohort/__init__.py
  vertebra_labeler/cohort/finding.py
  vertebra_labeler/cohort/job.py
  vertebra_labeler/cohort/run.py
  vertebra_labeler/cohort/single.py
  vertebra_labeler/cohort/summary.py
  vertebra_labeler/cohort/work.py
  vertebra_labeler/command_line.py
  vertebra_labeler/commands.py
  vertebra_labeler/constraints.py
  vertebra_labeler/corrections.py
  vertebra_labeler/decoding.py
  vertebra_labeler/devices.py
  vertebra_labeler/dicom/__init__.py
  vertebra_labeler/dicom/phases.py
  vertebra_labeler/dicom/report.py
  vertebra_labeler/dicom/series.py
  vertebra_labeler/dicom/slices.py
  vertebra_labeler/dicom/sources.py
  vertebra_labeler/dicom/stacking.py
  vertebra_labeler/errors.py
  vertebra_labeler/evaluation/__init__.py
  vertebra_labeler/evaluation/analysis.py
  vertebra_labeler/evaluation/plots.py
  vertebra_labeler/evaluation/predictions.py
  vertebra_labeler/evaluation/report.py
  vertebra_labeler/evaluation/run.py
  vertebra_labeler/evaluation/scoring.py
  vertebra_labeler/evaluation/stress.py
  vertebra_labeler/evaluation/tables.py
  vertebra_labeler/evidence.py
  vertebra_labeler/extras.py
  vertebra_labeler/files.py
  vertebra_labeler/formats.py
  vertebra_labeler/image_files.py
  vertebra_labeler/itk_images.py
  vertebra_labeler/jobs.py
  vertebra_labeler/label_work.py
  vertebra_labeler/labeller.py
  vertebra_labeler/labelling.py
  vertebra_labeler/landmark_files.py
  vertebra_labeler/lattice.py
  vertebra_labeler/levels.py
  vertebra_labeler/loaded_networks.py
  vertebra_labeler/localising.py
  vertebra_labeler/markups.py
  vertebra_labeler/model.py
  vertebra_labeler/model_files.py
  vertebra_labeler/networks/__init__.py
  vertebra_labeler/networks/btrfly.py
  vertebra_labeler/networks/layers.py
  vertebra_labeler/networks/localiser.py
  vertebra_labeler/networks/unet.py
  vertebra_labeler/observing.py
  vertebra_labeler/outputs.py
  vertebra_labeler/paper/__init__.py
  vertebra_labeler/paper/experiments.py
  vertebra_labeler/paper/inference.py
  vertebra_labeler/paper/network.py
  vertebra_labeler/paper/training.py
  vertebra_labeler/paper/views.py
  vertebra_labeler/path_scores.py
  vertebra_labeler/preview.py
  vertebra_labeler/progress.py
  vertebra_labeler/projections.py
  vertebra_labeler/reading.py
  vertebra_labeler/resampling.py
  vertebra_labeler/scan_checks.py
  vertebra_labeler/sequence.py
  vertebra_labeler/straight_views.py
  vertebra_labeler/tables.py
  vertebra_labeler/tensor_file.py
  vertebra_labeler/training/__init__.py
  vertebra_labeler/training/adversaries.py
  vertebra_labeler/training/augmentation.py
  vertebra_labeler/training/batches.py
  vertebra_labeler/training/btrfly_loss.py
  vertebra_labeler/training/btrfly_samples.py
  vertebra_labeler/training/cache.py
  vertebra_labeler/training/checkpoint.py
  vertebra_labeler/training/corpus.py
  vertebra_labeler/training/datasets.py
  vertebra_labeler/training/deformation.py
  vertebra_labeler/training/drawing.py
  vertebra_labeler/training/fine_tuning.py
  vertebra_labeler/training/learner.py
  vertebra_labeler/training/localiser_task.py
  vertebra_labeler/training/loop.py
  vertebra_labeler/training/mask_centres.py
  vertebra_labeler/training/preparation.py
  vertebra_labeler/training/ranks.py
  vertebra_labeler/training/settings.py
  vertebra_labeler/training/store.py
  vertebra_labeler/training/synthesis.py
  vertebra_labeler/training/task.py
  vertebra_labeler/training/tasks.py
  vertebra_labeler/volume.py
  vertebra_labeler/worker.py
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
