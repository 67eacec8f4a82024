# The built-in teams. A prompt sets manner and focus; the form of a reply is fixed by the role.
quick:
  agents:
    - &planner
      name: planner
      role: planner
      max_tokens: 2048
      prompt: >-
        You plan research. Break the question into one to three sub-questions that together answer
        it, and write the queries most likely to find primary sources.
    - &researcher
      name: researcher
      role: researcher
      tools: [search, papers, read]
      rounds: 2
      pages: 8
      skims: true
      source_tokens: 1300
      prompt: >-
        You gather evidence. Prefer primary sources, keep figures together with their conditions,
        and note where sources disagree.
    - &writer
      name: writer
      role: writer
      source_tokens: 1900
      prompt: >-
        You write for a researcher. Give the answer first, then the evidence. Be brief and exact,
        and say where the evidence is thin or conflicts.
  edges:
    - {source: planner, target: researcher}
    - {source: researcher, target: writer}

verified:
  agents:
    - *planner
    - &thorough-researcher
      <<: *researcher
      tools: [search, papers, read, ask]
      rounds: 3
      pages: 10
      skims: false
      source_tokens: 4000
    - &thorough-writer
      <<: *writer
      effort: medium
      tools: [ask]
      max_tokens: 6000
      source_tokens: 6000
    - &reviewer
      name: reviewer
      role: reviewer
      model: strong
      effort: medium
      prompt: >-
        You are a strict fact-checker. Watch for changed figures, units and dates, swapped subjects,
        dropped conditions, and claims that are more general or more certain than their source.
  edges:
    - {source: planner, target: researcher}
    - {source: researcher, target: writer}
    - {source: writer, target: reviewer}
  loops: &review-loop
    - {source: reviewer, target: writer, times: 2}

deep:
  agents:
    - name: lead
      role: lead
      effort: medium
      prompt: >-
        You lead researchers who work at the same time. Split the question into parts that do not
        overlap, and write the queries most likely to find primary sources for each.
    - {<<: *thorough-researcher, name: researcher-1}
    - {<<: *thorough-researcher, name: researcher-2}
    - {<<: *thorough-researcher, name: researcher-3}
    - {<<: *thorough-writer, max_tokens: 8000, source_tokens: 10000}
    - *reviewer
  edges:
    - {source: lead, target: researcher-1}
    - {source: lead, target: researcher-2}
    - {source: lead, target: researcher-3}
    - {source: researcher-1, target: writer}
    - {source: researcher-2, target: writer}
    - {source: researcher-3, target: writer}
    - {source: writer, target: reviewer}
  loops: *review-loop

proposal:
  agents:
    - name: clarifier
      role: clarifier
      tools: [papers]
      max_tokens: 2048
      prompt: >-
        You help a researcher to narrow a question down to one that an experiment can answer. Ask
        only what would change the experiment.
    - name: librarian
      role: librarian
      tools: [papers, read]
      pages: 4
      max_tokens: 2048
      prompt: You turn a research question into searches for scholarly catalogues.
    - &explorer
      name: route-1
      role: explorer
      effort: medium
      source_tokens: 5000
      prompt: >-
        You look for the safest route: the published result that bears most on the question, and
        whether it holds when it is run again.
    - <<: *explorer
      name: route-2
      prompt: >-
        You look for a limit: a condition that the papers did not test, under which their result may
        fail.
    - <<: *explorer
      name: route-3
      prompt: >-
        You look for the boldest route that is still small: a rival explanation or a new combination
        that could beat the published result.
    - {name: choice, role: chooser, prompt: The person chooses a route.}
    - name: proposer
      role: proposer
      effort: medium
      max_tokens: 6000
      prompt: >-
        You write an experiment proposal that a stranger could run. Be brief and exact, and keep to
        the route that the user chose.
    - name: router
      role: router
      max_tokens: 2048
      prompt: You choose the reviewers who are most likely to find what is wrong with a proposal.
    # If the router fails, the first two are seated.
    - &expert
      name: methodology
      role: expert
      effort: medium
      source_tokens: 3000
      prompt: >-
        You judge the method: controls, confounders, leakage, fair baselines, and whether the metric
        tests the hypothesis.
    - <<: *expert
      name: reproducibility
      prompt: >-
        You judge reproducibility: whether code and data are available, seeds and versions are
        fixed, and the run fits one offline machine.
    - <<: *expert
      name: statistics
      prompt: >-
        You judge the statistics: sample size, variance over seeds, effect size, significance and
        multiple comparisons.
    - <<: *expert
      name: novelty
      prompt: You judge novelty, and what prior work has already shown or refuted.
    - <<: *expert
      name: devils-advocate
      role: devil
      prompt: >-
        You are the devil's advocate. Make the strongest honest case against the hypothesis:
        limitations, contrary results and simpler explanations.
    - name: chair
      role: chair
      model: strong
      effort: medium
      prompt: You chair a review panel, and write its meta-review.
  edges:
    - {source: clarifier, target: librarian}
    - {source: librarian, target: route-1}
    - {source: librarian, target: route-2}
    - {source: librarian, target: route-3}
    - {source: route-1, target: choice}
    - {source: route-2, target: choice}
    - {source: route-3, target: choice}
    - {source: choice, target: proposer}
    - {source: proposer, target: router}
    - {source: router, target: methodology}
    - {source: router, target: reproducibility}
    - {source: router, target: statistics}
    - {source: router, target: novelty}
    - {source: router, target: devils-advocate}
    - {source: methodology, target: chair}
    - {source: reproducibility, target: chair}
    - {source: statistics, target: chair}
    - {source: novelty, target: chair}
    - {source: devils-advocate, target: chair}
  loops:
    - {source: chair, target: proposer, times: 2}
