# The next version of orchard.jsonld, for trying `ontology diff` and `ontology merge`.
graph_type: orchard
package_id: demo.orchard
version: 2.0.0
nodes:
  Grower:
    description: Tends plots
    aliases: [Orchardist]
    properties:
      name: { constraint: UNIQUE }
      certified: { type: BOOLEAN, required: true }
  Plot:
    description: A piece of land
    properties:
      name: { constraint: UNIQUE }
      acres: { type: INTEGER, index: true }
  Variety:
    description: A cultivar, such as Bénédictin or 紅玉
    sameAs: schema:Taxon
    properties:
      name: { constraint: UNIQUE }
relationships:
  TENDS: { source: Grower, target: Plot, cardinality: MANY_TO_MANY }
  GROWS:
    source: Plot
    target: Variety
    description: Has trees of it
    properties:
      planted: { type: DATE }
