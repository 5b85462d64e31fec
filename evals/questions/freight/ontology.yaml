graph_type: freight
version: 1.0.0
description: Shipments, and the vessels, ports and firms that move them.
nodes:
  Shipment:
    aliases: [Consignment]
    properties:
      name: { constraint: UNIQUE }
      weight_kg: { type: INTEGER, description: Gross weight in kilograms }
      status: { enum: [booked, in transit, held, delivered] }
      hazardous: { type: BOOLEAN, description: Holds dangerous goods }
      contents: { description: What goods it contains, aliases: [cargo] }
  Vessel:
    aliases: [Ship]
    properties:
      name: { constraint: UNIQUE }
      flag: { description: Country of registration }
      capacity: { type: INTEGER, description: Containers that it can hold }
  Port:
    properties:
      name: { constraint: UNIQUE }
      country: {}
  Company:
    aliases: [Firm]
    properties:
      name: { constraint: UNIQUE }
      headquarters: {}
  Carrier:
    broader: [Company]
    description: A shipping line
    properties:
      name: { constraint: UNIQUE }
  Person:
    properties:
      name: { constraint: UNIQUE }
relationships:
  CARRIED_BY: { source: Shipment, target: Vessel, cardinality: MANY_TO_ONE, description: Is on board the vessel }
  ORIGIN: { source: Shipment, target: Port, cardinality: MANY_TO_ONE, description: The port that it departs from }
  DESTINATION: { source: Shipment, target: Port, cardinality: MANY_TO_ONE, description: The port that it is bound for }
  SHIPPED_BY: { source: Shipment, target: Company, cardinality: MANY_TO_ONE, description: The firm that sent it }
  OPERATES: { source: Carrier, target: Vessel, cardinality: ONE_TO_MANY }
  CAPTAIN_OF: { source: Person, target: Vessel, description: Commands the vessel as its master }
  INSURES: { source: Company, target: Shipment|Vessel }
  ACQUIRED: { source: Company, target: Company, description: Took the other over }
  PAYMENT:
    source: Company
    target: Company
    description: A payment from one firm to another
    properties: { amount: { type: INTEGER } }
    sourceRole: payer
    targetRole: payee
    sourcePhrases: [paid to, sent money to]
    targetPhrases: [received money from, paid by]
