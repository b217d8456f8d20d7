- &offline
  test: python.test_demos::test_sklearn_demo
  reason: Downloads a data set or saved models, and steps have no network
- {<<: *offline, test: "python.test_demos::test_sklearn_parallel_demo"}
- {<<: *offline, test: "python.test_model_compatibility::test_model_compatibility"}
- {<<: *offline, test: "python.test_predict::test_predict_shape"}
- {<<: *offline, test: "python.test_ranking.TestRanking::*"}
- {<<: *offline, test: "python.test_updaters.TestTreeMethod::test_categorical_ames_housing"}
- {<<: *offline, test: "python.test_with_sklearn::test_parameter_tuning"}
- {<<: *offline, test: "python.test_with_sklearn::test_regression"}
- {<<: *offline, test: "python.test_with_sklearn::test_regression_with_custom_objective"}
- {<<: *offline, test: "python.test_with_sklearn::test_rf_regression"}
- test: python.test_with_sklearn::test_pandas_input
  reason: Gives random.shuffle a second argument, which Python 3.11 removed
- test: python.test_tracker::test_rank_assignment
  reason: Needs Dask's `distributed`, and lacks the skip that the other Dask tests have
