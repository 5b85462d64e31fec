name: hospital
description: Patients, their doctors and what they are treated with.
nodes:
  Patient:
    description: A person who receives care
    properties:
      name: {type: STRING, constraint: UNIQUE}
      blood_type: {type: STRING}
      age: {type: INTEGER}
  Doctor:
    description: A physician
    properties:
      name: {type: STRING, constraint: UNIQUE}
      specialty: {type: STRING}
      title: {type: STRING}
  Hospital:
    description: A hospital or clinic
    properties:
      name: {type: STRING, constraint: UNIQUE}
      city: {type: STRING}
      beds: {type: INTEGER}
  Drug:
    description: A medicine
    properties:
      name: {type: STRING, constraint: UNIQUE}
      category: {type: STRING}
      risk_class: {type: STRING}
  Condition:
    description: A disease or disorder
    properties:
      name: {type: STRING, constraint: UNIQUE}
  Company:
    description: A maker of drugs, or an insurer
    properties:
      name: {type: STRING, constraint: UNIQUE}
      country: {type: STRING}
      employees: {type: INTEGER}
      sector: {type: STRING}
relationships:
  TREATED_BY: {source: Patient, target: Doctor, cardinality: MANY_TO_ONE}
  WORKS_AT: {source: Doctor, target: Hospital, cardinality: MANY_TO_ONE}
  DIAGNOSED_WITH: {source: Patient, target: Condition}
  TAKES: {source: Patient, target: Drug}
  TREATS: {source: Drug, target: Condition}
  MANUFACTURES: {source: Company, target: Drug}
  INSURED_BY: {source: Patient, target: Company, cardinality: MANY_TO_ONE}
  ADMITTED_TO: {source: Patient, target: Hospital}
  DIRECTOR_OF: {source: Doctor, target: Hospital, cardinality: ONE_TO_ONE}
  OWNS: {source: Company, target: Hospital}
  ACQUIRED: {source: Company, target: Company}
  CONTROLS: {source: Company, target: Company}
