graph_type: windfarm
version: 1.0.0
description: Wind farms, their turbines, and who runs and services them.
nodes:
  WindFarm:
    properties:
      name: { constraint: UNIQUE }
      capacity_mw: { type: INTEGER }
      commissioning_date: { type: DATE }
  Turbine:
    properties:
      name: { constraint: UNIQUE }
      hub_height_m: { type: INTEGER }
      operational_status: {}
      warranty_expiry: { type: DATE }
  Company:
    properties:
      name: { constraint: UNIQUE }
      country: {}
  Region:
    properties:
      name: { constraint: UNIQUE }
  Technician:
    properties:
      name: { constraint: UNIQUE }
      certification: {}
  Substation:
    properties:
      name: { constraint: UNIQUE }
      voltage_kv: { type: INTEGER }
  Fault:
    properties:
      name: { constraint: UNIQUE }
      severity: {}
relationships:
  PART_OF: { source: Turbine, target: WindFarm, cardinality: MANY_TO_ONE }
  SITED_IN: { source: WindFarm, target: Region, cardinality: MANY_TO_ONE }
  OPERATED_BY: { source: WindFarm, target: Company, cardinality: MANY_TO_ONE }
  MANUFACTURED_BY: { source: Turbine, target: Company, cardinality: MANY_TO_ONE }
  FEEDS: { source: WindFarm, target: Substation, cardinality: MANY_TO_ONE }
  SELLS_POWER_TO: { source: WindFarm, target: Company }
  FINANCED: { source: Company, target: WindFarm }
  MAINTAINS: { source: Technician, target: Turbine }
  WORKS_FOR: { source: Technician, target: Company, cardinality: MANY_TO_ONE }
  REPORTS_TO: { source: Technician, target: Technician, cardinality: MANY_TO_ONE }
  OCCURRED_ON: { source: Fault, target: Turbine, cardinality: MANY_TO_ONE }
  DIAGNOSED_BY: { source: Fault, target: Technician, cardinality: MANY_TO_ONE }
