# The terms that any report may use. Each study has a file like this in its report folder, which
# may also list `papers`. After a change to any of them, run
#     python -m pipeline.report.glossary > docs/glossary.md
#
# A report defines a term where it first uses that term. `found_by` is a regular expression for the
# term's uses, which ignores case and matches whole words. Without one, the term's own name is
# looked for, with or without a final s. A report looks here and in its own studies' files, since
# one word can mean different things in two studies. It lists each paper that its text or one of
# its definitions names. A definition must make sense without the others.

title: Statistics and language models
position: 0
terms:
  95% interval:
    found_by: intervals?
    means: >-
      The range of values that the data leave plausible. Ranges made this way hold the true value 95
      times in 100.
  adapter:
    found_by: adapters?|LoRA
    means: >-
      A small set of extra weights that is trained while the model's own weights stay fixed. The
      method is LoRA, or low-rank adaptation.
  baseline:
    means: What a result is compared with. A difference is the result minus its baseline.
  control:
    means: >-
      A speaker or a test that is built to lack, or to have, the ability in question, so that its
      score gives the scale.
  epoch:
    means: One pass through all the training examples.
  equivalence test:
    found_by: equivalence|to within
    means: >-
      A test that an effect is smaller than a stated size. It says more than a failure to find the
      effect does.
  exact test:
    found_by: exact (?:test|p)|test is exact|McNemar
    means: >-
      A test that counts the possible outcomes, and so holds on few items. McNemar's asks whether
      more items changed one way than the other.
  fine-tuning:
    found_by: fine-?tun(?:e|ed|ing)
    means: Further training of a finished model on new text.
  greedy:
    means: Always taking the likeliest choice, with no random draw.
  held-out:
    found_by: held[- ]out|validation
    means: >-
      Kept out of fitting or training, so that a score on it is a fair test. Validation data is held
      out.
  Holm's correction:
    found_by: Holm
    means: >-
      Raises p-values to allow for making many tests at once, so that the chance of any false alarm
      stays within 5%.
  log-likelihood:
    found_by: log[- ]likelihood|gain over literal
    means: >-
      How well an account predicts the choices that were made: the logarithm of the probability that
      it gives them. Nearer 0 is better, and a gain is the difference from another account.
  log-odds:
    means: >-
      A probability p on a scale with no floor or ceiling, ln(p / (1 − p)). A change of 0 is none,
      and +0.7 doubles the odds.
  log-probability:
    means: The natural logarithm of a probability. Nearer 0 is likelier.
  logistic regression:
    found_by: logistic regression|Wald
    means: >-
      A curve fitted to how the chance of success changes with a measure. Wald's test asks whether
      its slope is 0.
  loss:
    means: The error that training lowers.
  nat:
    means: The unit of natural logarithms. One nat more is about 2.7 times as probable.
  p-value:
    found_by: p|p-values?
    means: >-
      The chance of a difference at least this large if there were truly none. Below 0.05 is the
      usual bar.
  paired:
    means: Compared item by item on the same items, so that the items' own difficulty cancels.
  seed:
    means: >-
      The number that fixes a run's random draws. Runs with different seeds show how much is due to
      chance.
  token:
    means: A word or a piece of a word, as a model reads and writes text.
  transformer:
    means: >-
      The kind of neural network that language models are made of. A vision transformer reads
      pictures.
  unit:
    means: >-
      One independent item, such as a scene or a set of matched scenes. Intervals count units, and
      not repeats.
  unreadable:
    means: An answer from which no choice or attribute could be read.
