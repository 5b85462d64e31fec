graph_type: museum
version: 1.0.0
description: Works of art, who made them, and where they are kept and shown.
nodes:
  Artwork:
    aliases: [Work, Piece]
    properties:
      name: { constraint: UNIQUE }
      medium: { description: The material that it is made of }
      year_completed: { type: INTEGER }
      insuredValue: { type: INTEGER, description: What it is insured for in euros }
      on_display: { type: BOOLEAN }
  Artist:
    properties:
      name: { constraint: UNIQUE }
      nationality: {}
      birth_year: { type: INTEGER }
  Museum:
    aliases: [Gallery]
    properties:
      name: { constraint: UNIQUE }
      annual_visitors: { type: INTEGER }
  City:
    properties:
      name: { constraint: UNIQUE }
  Exhibition:
    aliases: [Show]
    properties:
      name: { constraint: UNIQUE }
      opening_date: { type: DATE }
  Person:
    properties:
      name: { constraint: UNIQUE }
relationships:
  CREATED_BY: { source: Artwork, target: Artist, cardinality: MANY_TO_ONE, description: The artist who painted or sculpted it }
  HELD_BY: { source: Artwork, target: Museum, cardinality: MANY_TO_ONE, description: Is in the collection of the museum }
  LOCATED_IN: { source: Museum, target: City, cardinality: MANY_TO_ONE }
  FEATURES: { source: Exhibition, target: Artwork }
  HOSTED_AT: { source: Exhibition, target: Museum, cardinality: MANY_TO_ONE }
  HAS_CURATOR: { source: Exhibition, target: Person }
  DIRECTOR_OF: { source: Person, target: Museum }
  STUDIED_UNDER: { source: Artist, target: Artist, description: Was a pupil of the other artist }
  INFLUENCED: { source: Artist, target: Artist }
  DONATED: { source: Person, target: Artwork, description: Gave the work to a museum, properties: { occasion: {} } }
  RESTORED_BY: { source: Artwork, target: Person }
