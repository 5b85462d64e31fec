name: campus
nodes:
  Student: {properties: {name: {type: STRING, constraint: UNIQUE}, major: {type: STRING}, enrollment_year: {type: INTEGER}}}
  Professor: {properties: {name: {type: STRING, constraint: UNIQUE}, office: {type: STRING}, rank: {type: STRING}}}
  Course: {properties: {name: {type: STRING, constraint: UNIQUE}, credits: {type: INTEGER}, room: {type: STRING}}}
  Department: {properties: {name: {type: STRING, constraint: UNIQUE}, budget: {type: INTEGER}}}
  Paper: {properties: {name: {type: STRING, constraint: UNIQUE}, year: {type: INTEGER}}}
  Journal: {properties: {name: {type: STRING, constraint: UNIQUE}}}
  Grant: {properties: {name: {type: STRING, constraint: UNIQUE}, amount: {type: INTEGER}}}
  Agency: {properties: {name: {type: STRING, constraint: UNIQUE}}}
relationships:
  ENROLLED_IN: {source: Student, target: Course}
  TEACHES: {source: Professor, target: Course}
  ADVISED_BY: {source: Student, target: Professor, cardinality: MANY_TO_ONE}
  MEMBER_OF: {source: Professor, target: Department, cardinality: MANY_TO_ONE}
  CHAIRS: {source: Professor, target: Department}
  AUTHORED: {source: Professor, target: Paper}
  PUBLISHED_IN: {source: Paper, target: Journal}
  REQUIRES: {source: Course, target: Course}
  AWARDED_TO: {source: Grant, target: Professor}
  FUNDED_BY: {source: Grant, target: Agency}
  OFFERED_BY: {source: Course, target: Department}
