# Model-written sources and claims, model-labelled. They are test data: do not rely on their facts.
- source: >-
    We trained the model on eight GPUs for 3.5 days. On the English-to-German test set it reaches
    28.4 BLEU, improving over the best previous results, including ensembles, by over 2 BLEU.
    Removing positional encodings did not change the score on short sentences. The architecture
    dispenses with recurrence entirely and relies on attention to draw dependencies between input
    and output, which allows for significantly more parallelization.
  faithful:
    - The model scores 28.4 BLEU on English-to-German translation, beating earlier systems by more than 2 points.
    - Training took three and a half days on 8 GPUs.
    - Because it uses attention instead of recurrence, the design is much easier to parallelize.
    - The authors report that dropping positional encodings had no effect on short sentences.
    - Even ensembles of prior models were outperformed on the English-to-German benchmark.
  changed:
    - The model scores 29.4 BLEU on English-to-German translation.
    - We trained the model on two GPUs for 3.5 days.
  flipped:
    - Removing positional encodings changed the score on short sentences.
    - The architecture does not rely on attention to draw dependencies between input and output.
- source: >-
    In this randomised trial, 4,012 adults with type 2 diabetes were assigned to the drug or to
    placebo and followed for a median of 26 months. The drug reduced the risk of hospitalisation for
    heart failure by 31.6%. Mortality did not differ between the groups. Nausea was the most common
    adverse event and led 212 participants to discontinue treatment. The trial was funded by the
    manufacturer, and few participants were older than 80.
  faithful:
    - A randomized study of about 4,000 adults with type 2 diabetes found that the drug cut heart-failure hospitalizations by roughly 32%.
    - There was no difference in mortality between the drug and placebo arms.
    - The most frequent side effect was nausea, which caused more than 200 people to stop treatment.
    - Notably, the manufacturer paid for the trial, and it included few people over 80.
    - Patients taking the drug were nearly a third less likely to be hospitalised with heart failure.
  changed:
    - The drug reduced the risk of hospitalisation for heart failure by 26%.
    - The trial assigned 4,210 adults to the drug or to placebo.
  flipped:
    - Mortality differed between the groups.
    - The drug increased the risk of hospitalisation for heart failure by 31.6%.
    - The trial was not funded by the manufacturer.
- source: >-
    Global installations of solar capacity rose to 447 gigawatts in 2023, up from 239 gigawatts in
    2022. China accounted for 57% of the total. Module prices fell by half during the year because
    factories produced far more than the market could absorb. Grid connection queues remain the main
    obstacle in Europe, where some projects wait for five years. Investment reached $382,000,000,000.
  faithful:
    - Worldwide, 447 GW of solar was added in 2023, compared with 239 GW a year earlier.
    - More than half of the new capacity was installed in China.
    - Oversupply from factories pushed module prices down by about 50%.
    - In Europe, the biggest barrier is the wait for a grid connection, which can last five years.
    - Solar attracted roughly $380 billion of investment.
  changed:
    - Global installations of solar capacity rose to 447 gigawatts in 2021.
    - Investment reached $382 million.
    - China accounted for 75% of the total.
  flipped:
    - Module prices rose by half during the year.
    - Grid connection queues are not the main obstacle in Europe.
- source: >-
    SQLite's write-ahead log lets readers proceed while a writer is active. There can be only one
    writer at a time. WAL does not work over a network filesystem, because all processes must share
    a small amount of memory. A checkpoint transfers the log's content back into the database, and
    by default happens automatically when the log reaches 1000 pages. The mode was introduced on
    2010-07-21 and is persistent across connections.
  faithful:
    - In WAL mode, reads and writes can run concurrently, although only a single writer is allowed at once.
    - WAL is unsuitable for network filesystems since it depends on shared memory between processes.
    - By default, SQLite checkpoints automatically once the log grows to 1,000 pages.
    - Write-ahead logging has been available since July 2010.
    - Once enabled, the setting persists from one connection to the next.
  changed:
    - The mode was introduced on 21 June 2010.
    - A checkpoint happens automatically when the log reaches 100 pages.
  flipped:
    - WAL works over a network filesystem.
    - The mode isn't persistent across connections.
- source: >-
    We surveyed 410 fast-food restaurants in New Jersey and eastern Pennsylvania before and after
    New Jersey's minimum wage rose from $4.25 to $5.05 per hour on April 1, 1992. We find no
    indication that the rise in the minimum wage reduced employment. Prices of meals increased in
    New Jersey relative to Pennsylvania, suggesting that much of the burden was passed on to
    consumers. Critics have argued that telephone surveys measure employment with considerable error.
  faithful:
    - The study compared 410 fast-food outlets across New Jersey and Pennsylvania around a 1992 minimum wage increase.
    - The researchers found no evidence that the higher minimum wage cost jobs.
    - Employment did not fall after the minimum wage went up.
    - Customers appear to have borne much of the cost through higher meal prices.
    - However, the reliance on phone surveys has been criticised as a noisy way to measure employment.
  changed:
    - New Jersey's minimum wage rose from $4.25 to $5.50 per hour.
    - The minimum wage rose on April 11, 1992.
  flipped:
    - The rise in the minimum wage reduced employment.
    - Prices of meals decreased in New Jersey relative to Pennsylvania.
- source: >-
    Coral bleaching occurs when heat stress causes corals to expel the symbiotic algae that supply
    most of their energy. Bleached corals are not dead, and can recover if temperatures return to
    normal within weeks. Aerial surveys of 1,156 reefs showed that the northern third of the system
    was the most severely affected. Water quality and fishing pressure had minimal effect on
    bleaching, so local protection affords little resistance to extreme heat.
  faithful:
    - When the water gets too warm, corals eject the algae they depend on for energy, a process known as bleaching.
    - Bleaching is not necessarily fatal, as corals may recover when temperatures drop again quickly.
    - According to aerial surveys covering over 1,100 reefs, damage was worst in the north.
    - Local measures such as improving water quality or limiting fishing do little to protect reefs from extreme heat.
    - Overall, the findings suggest that local protection alone cannot prevent bleaching.
  changed:
    - Aerial surveys of 1,516 reefs showed that the northern third was the most severely affected.
  flipped:
    - Bleached corals cannot recover if temperatures return to normal within weeks.
    - Bleached corals are dead.
- source: >-
    Retrieval-augmented generation combines a pretrained generator with a dense index of Wikipedia.
    Human raters judged its answers to be more factual than those of the BART baseline in 42.7% of
    cases, against 7.1% for the reverse. The index can be replaced to update the model's knowledge
    without any retraining. Accuracy on Natural Questions was 0.445. Retrieving more than ten
    documents brought no further gain, while latency grew linearly.
  faithful:
    - Retrieval-augmented generation (RAG) pairs a pretrained language model with a searchable Wikipedia index.
    - Evaluators preferred its factuality over BART's about 43% of the time, versus only 7% the other way round.
    - A key advantage is that knowledge can be refreshed by swapping the index, with no need to retrain.
    - It achieves 44.5% accuracy on Natural Questions.
    - Gains plateau beyond 10 retrieved documents, but latency keeps growing.
  changed:
    - Accuracy on Natural Questions was 54.5%.
    - Human raters judged its answers to be more factual than those of the BART baseline in 7.1% of cases.
  flipped:
    - The index cannot be replaced to update the model's knowledge.
    - Human raters judged its answers to be less factual than those of the BART baseline.
- source: >-
    研究团队对1.2万名中学生进行了为期三年的跟踪调查。结果显示，每天睡眠不足七小时的学生，近视发生率比其他学生高出23%。
    户外活动能够降低近视风险，而补充维生素没有明显效果。该研究于2021年3月发表，得到了国家自然科学基金的资助。
  faithful:
    - 一项覆盖12,000名中学生、历时3年的研究发现，睡眠少于7小时的学生更容易近视。
    - 多进行户外活动有助于降低近视的风险。
    - 研究未发现补充维生素有明显作用。
    - 这项由国家自然科学基金资助的研究发表于2021年。
    - The study followed 12,000 pupils for three years and found 23% more myopia among short sleepers.
  changed:
    - 研究团队对12万名中学生进行了跟踪调查。
    - The study followed 1.2 million pupils.
  flipped:
    - 补充维生素有明显效果。
    - 户外活动不能降低近视风险。
    - 户外活动能够增加近视风险。
- source: >-
    Lithium iron phosphate (LFP) cells contain no cobalt or nickel, which makes them cheaper to produce
    than nickel manganese cobalt (NMC) cells. Their energy density is lower, typically 160 Wh/kg against
    250 Wh/kg, so vehicles need heavier packs for the same range. In abuse tests LFP cells entered thermal
    runaway at 270 °C, whereas NMC cells did so at 210 °C. LFP cells retained 80% of capacity after 3,000
    cycles. Performance in cold weather is poor: at −20 °C usable capacity falls by 40 percent. Recycling
    is less profitable because the recovered materials have little value. LFP's share of the electric
    car market reached 41% in 2023, driven largely by Chinese manufacturers such as BYD and CATL.
  faithful:
    - LFP batteries are less expensive than NMC batteries mainly because they avoid costly metals such as cobalt and nickel.
    - The main trade-off is lower energy density (around 160 Wh/kg versus 250 Wh/kg for NMC), which means heavier battery packs for an equivalent driving range.
    - LFP is also the safer chemistry, with thermal runaway beginning at 270 °C compared with 210 °C for NMC.
    - These cells are highly durable, keeping 80% of their original capacity after 3,000 charge cycles.
    - One notable weakness is cold-weather performance, as usable capacity drops by about 40% at -20 °C.
    - Because the materials recovered from LFP cells are not worth much, recycling them is economically less attractive.
    - By 2023, LFP made up over 40% of the EV market, thanks in large part to adoption by BYD and CATL in China.
    - 磷酸铁锂电池在3000次循环后仍能保持八成容量，2023年市场份额达到41%。
  changed:
    - LFP cells retained 90% of their capacity after 3,000 cycles.
    - 磷酸铁锂电池在3万次循环后仍能保持80%的容量。
  flipped:
    - LFP cells contain cobalt and nickel.
    - Recycling is more profitable because the recovered materials have little value.
    - LFP's market share was not driven by Chinese manufacturers.
    - The energy density of LFP cells is higher.
- source: >-
    We attempted to replicate 100 experiments published in three psychology journals in 2008. Ninety-seven
    percent of original studies had significant results; thirty-six percent of replications did. Replication
    effects were half the magnitude of original effects. Replication success was better predicted by the
    strength of the original evidence than by characteristics of the teams. Effects in cognitive psychology
    replicated more often than those in social psychology. A failure to replicate does not mean that the
    original finding was false, since the replication may have differed in ways that matter. Journals reward
    novelty, and researchers have few incentives to repeat earlier work. Preregistration and sharing of
    materials could improve matters.
  faithful:
    - A large-scale project that repeated 100 psychology experiments found that only 36% of the replications produced statistically significant results, compared with 97% of the originals.
    - On average, effect sizes in the replications were only about half as large as those originally reported.
    - The strength of the initial evidence was a better predictor of successful replication than who carried out the work.
    - Social psychology findings replicated less often than cognitive psychology findings.
    - The authors caution that an unsuccessful replication does not by itself prove the original result wrong, because methodological differences may play a role.
    - Part of the problem lies in academic incentives, since journals favour novel findings over replications of previous work.
    - Proposed remedies include preregistering studies and openly sharing research materials.
  changed:
    - Only 46% of the replications had significant results.
    - The project attempted to replicate 100 experiments from five psychology journals.
  flipped:
    - A failure to replicate means that the original finding was false.
    - Journals do not reward novelty.
    - Replication success was not predicted by the strength of the original evidence.
- source: >-
    Python 3.13, released on October 7, 2024, includes an experimental build in which the global interpreter
    lock is disabled. The free-threaded build lets threads run in parallel on available cores. It is not
    enabled by default and requires a separate executable. Single-threaded code runs about 40% slower in this
    build, largely because the specializing adaptive interpreter is turned off. C extensions must be rebuilt
    and declare their support; importing one that does not will re-enable the lock. The steering council has
    said that the change may be reverted if it proves too disruptive.
  faithful:
    - Python 3.13 (October 2024) introduced an experimental free-threaded mode that removes the GIL, allowing true parallel execution of threads across multiple CPU cores.
    - This mode is off by default, and users must install a separate executable to try it.
    - There is currently a substantial performance penalty of roughly 40% for single-threaded programs, mostly because the specializing interpreter is disabled.
    - Existing C extensions need to be recompiled and explicitly marked as compatible, otherwise the lock is automatically turned back on at import.
    - The Steering Council has reserved the right to roll back the change should it cause too much disruption.
  changed:
    - Python 3.12 includes an experimental build without the global interpreter lock.
  flipped:
    - The free-threaded build is enabled by default.
    - Single-threaded code runs about 40% faster in this build.
