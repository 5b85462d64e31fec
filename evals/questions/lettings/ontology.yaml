graph_type: lettings
version: 1.0.0
description: Flats, who lets and rents them, and their repairs.
nodes:
  Apartment:
    properties:
      name: { constraint: UNIQUE }
      monthly_rent: { type: INTEGER }
      floor_area_sqm: { type: INTEGER }
      bedrooms: { type: INTEGER }
      furnished: { type: BOOLEAN }
  Building:
    properties:
      name: { constraint: UNIQUE }
      year_built: { type: INTEGER }
  District:
    properties:
      name: { constraint: UNIQUE }
  Person:
    properties:
      name: { constraint: UNIQUE }
      phone_number: {}
  Agency:
    properties:
      name: { constraint: UNIQUE }
  Contractor:
    properties:
      name: { constraint: UNIQUE }
      trade: {}
  Repair:
    properties:
      name: { constraint: UNIQUE }
      status: {}
      cost: { type: INTEGER }
relationships:
  UNIT_OF: { source: Apartment, target: Building, cardinality: MANY_TO_ONE }
  LOCATED_IN: { source: Building, target: District, cardinality: MANY_TO_ONE }
  OWNED_BY: { source: Apartment, target: Person, cardinality: MANY_TO_ONE }
  RENTED_BY: { source: Apartment, target: Person, cardinality: MANY_TO_ONE }
  MANAGED_BY: { source: Building, target: Agency, cardinality: MANY_TO_ONE }
  EMPLOYED_BY: { source: Person, target: Agency, cardinality: MANY_TO_ONE }
  REPORTED_BY: { source: Repair, target: Person, cardinality: MANY_TO_ONE }
  CONCERNS: { source: Repair, target: Apartment, cardinality: MANY_TO_ONE }
  ASSIGNED_TO: { source: Repair, target: Contractor, cardinality: MANY_TO_ONE }
  VIEWED: { source: Person, target: Apartment }
  GUARANTOR_FOR: { source: Person, target: Person }
