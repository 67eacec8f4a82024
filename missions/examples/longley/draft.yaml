schema_version: 2
title: Longley (1967) against NIST's certified values
paper: {path: note.md}
repository: {url_or_path: longley.zip}
execution:
  environment: {}
  run_argv: [python, regress.py]
  timeout_seconds: 60
claims:
  - name: intercept
    read: {file: coefficients.json, json_pointer: /intercept}
    expected_value: "-3482258.63459582"
  - name: deflator
    read: {file: coefficients.json, json_pointer: /deflator}
    expected_value: "15.0618722713733"
  - name: gnp
    read: {file: coefficients.json, json_pointer: /gnp}
    expected_value: "-0.358191792925910E-01"
  - name: unemployed
    read: {file: coefficients.json, json_pointer: /unemployed}
    expected_value: "-2.02022980381683"
  - name: armed-forces
    read: {file: coefficients.json, json_pointer: /armed_forces}
    expected_value: "-1.03322686717359"
  - name: population
    read: {file: coefficients.json, json_pointer: /population}
    expected_value: "-0.511041056535807E-01"
  - name: year
    read: {file: coefficients.json, json_pointer: /year}
    expected_value: "1829.15146461355"
  - name: r-squared
    read: {stream: stdout, pattern: 'R-squared: (\S+)'}
    expected_value: "0.995479004577296"
