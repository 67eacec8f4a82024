schema_version: 2
title: Anscombe (1973), a prepared example of a repair
mode: repair
paper: {path: note.md}
repository: {url_or_path: anscombe.zip}
execution:
  environment: {}
  run_argv: [python, fit.py]
  timeout_seconds: 60
claims:
  - name: r-squared
    read: {stream: stdout, pattern: 'R-squared: (\S+)'}
    expected_value: "0.667"
  - name: slope
    read: {stream: stdout, pattern: 'Slope: (\S+)'}
    expected_value: "0.5"
change_budget: {allowed_paths: [fit.py], max_files: 1, max_changed_lines: 4}
