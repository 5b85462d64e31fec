graph_type: company
version: 1.0.0
description: Who does what in a company, and for which customers.
nodes:
  Employee:
    aliases: [Staff, Colleague]
    properties:
      name: { constraint: UNIQUE }
      title: { description: job title }
      extension: { description: Desk phone number }
      skills: { type: LIST }
  Team:
    aliases: [Department, Group]
    properties:
      name: { constraint: UNIQUE }
      budget: { type: INTEGER, description: Yearly budget in euros }
  Project:
    properties:
      name: { constraint: UNIQUE }
      status: { enum: [planned, active, paused, done] }
      deadline: { type: DATE, aliases: [due_date] }
  Customer:
    aliases: [Client, Account]
    properties:
      name: { constraint: UNIQUE }
      industry: { aliases: [sector] }
  Office:
    aliases: [Site]
    properties:
      name: { constraint: UNIQUE }
relationships:
  REPORTS_TO: { source: Employee, target: Employee, cardinality: MANY_TO_ONE, description: Their direct manager }
  MEMBER_OF: { source: Employee, target: Team, cardinality: MANY_TO_ONE, description: Belongs to the team }
  LEADS: { source: Employee, target: Team|Project, description: Is in charge of it }
  WORKS_ON: { source: Employee, target: Project, description: Contributes to the project }
  BASED_IN: { source: Employee|Team, target: Office, cardinality: MANY_TO_ONE }
  SPONSORS: { source: Customer, target: Project, description: The customer pays for the project, aliases: [funds] }
  DEPENDS_ON: { source: Project, target: Project, description: Cannot finish before the other }
