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
      source_tokens: 1300
      prompt: >-
        You gather evidence. Prefer primary sources, keep figures together with their conditions,
        and note where sources disagree.
    - &writer
      name: writer
      role: writer
      source_tokens: 1000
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
