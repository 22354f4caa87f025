# How reports treat the names of columns, rows and measures. Each study may have a file like this in
# its report folder, with any of these sections:
#
#   labels       The words for a name. Without an entry, its underscores become spaces.
#   prefixes     The words for what comes before a user's own name, as in over_colour.
#   users_names  The columns that hold users' names, which are shown as they are given. Each lists
#                the names of our own that it may also hold.
#   measures     For `compare`, by a pattern of the measure's name. `counted` says that it counts
#                wins or answers, and so gets an exact test. `range` is `correlation`, or
#                `difference` for a difference between shares.
#   paired_by    The settings in which two runs must agree for `compare` to pair them.

labels:
  log_odds: log-odds
  p_holm: p, Holm
