# Model-written. It puts the judge's question as one of inference, on which Flan-T5 was trained.
judge: ""
judge_item: |-
  It is {object}.
  Does it follow that it is {description}? Yes or No
