# What a support agent should know about each customer. The customer is the subject.
graph_type: support
package_id: example.support
version: 1.0.0
description: Customers of a software product, their plans and their devices.
instructions:
  - A complaint is an open loop until the customer says that it is solved.

nodes:
  Customer:
    description: A person or team with an account
    aliases: [Client]
    properties:
      name: { type: STRING, constraint: UNIQUE, fields: [full_name] }
      plan:
        description: The plan that they pay for
        enum: [free, team, enterprise]
        aliases: [tier]
        fields: [plan, plan_name]
        phrases: ["We are on the {value} plan", "We upgraded to the {value} plan"]
      seats: { type: INTEGER, range: [1, 10000], fields: [seat_count] }
      contact_by: { description: How they want to be reached, kind: preference, enum: [email, phone, chat] }
  Product:
    description: Anything that a customer can use
    properties:
      name: { constraint: UNIQUE }
  Device:
    description: A piece of hardware
    broader: [Product]
    properties:
      name: { constraint: UNIQUE }
      firmware: { description: The installed version }
  Agent:
    description: A member of the support team
    properties:
      name: { constraint: UNIQUE }

relationships:
  USES:
    source: Customer
    target: Product
    description: Has it in use
    opposite: ABANDONED
    properties:
      quantity: { type: INTEGER }
    phrases:
      - We use {value}
      - { pattern: "We no longer use {value}", op: end }
  ABANDONED:
    source: Customer
    target: Product
    description: Tried it and gave up
  MANAGED_BY:
    source: Customer
    target: Agent
    description: Their account manager
    cardinality: MANY_TO_ONE
    fields: [account_manager]
