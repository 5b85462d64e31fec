# One chat call takes both statements and questions about customers.
name: support-desk
pattern: planning_multi_agent
ontology:
  path: ../../docs/ontologies/support.yaml
query:
  answer_style: table
  repair_budget: 2
