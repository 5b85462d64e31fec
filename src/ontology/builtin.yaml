# Every name and description here goes into each prompt, so keep them few and short.
# Aliases, fields and phrases do not. They must be safe: a wrong one makes a wrong belief with no model to blame.
graph_type: personal_memory
package_id: beliefd.personal_memory
version: 1.0.0
description: What to remember about a person.

nodes:
  Person:
    aliases: [human, people]
    properties:
      name:
        constraint: UNIQUE
        aliases: [full_name]
        fields: [full_name, display_name]
        phrases: ["My name is {value}"]
      role:
        description: job title
        aliases: [job, job_title, occupation, profession, works_as]
        fields: [job_title, occupation, profession]
        phrases:
          - I work as a {value}
          - I work as an {value}
          - I now work as a {value}
          - I now work as an {value}
          - My job title is {value}
          - { pattern: "I no longer work as a {value}", op: end }
          - { pattern: "I no longer work as an {value}", op: end }
      tone:
        description: how they want to be answered
        kind: preference
        aliases: [preferred_tone]
        fields: [preferred_tone]
        phrases: ["I prefer a {value} tone", "Please use a {value} tone", "I prefer {value} answers"]
      email:
        aliases: [email_address]
        fields: [email, email_address]
        phrases: ["My email is {value}", "My email address is {value}"]
      birthday:
        aliases: [date_of_birth, birth_date]
        fields: [birthday, date_of_birth, birth_date]
        phrases: ["My birthday is on {value}", "My date of birth is {value}"]
      diet:
        type: LIST
        kind: preference
        aliases: [dietary_restriction, dietary_restrictions]
        fields: [dietary_restrictions]
        phrases:
          - I follow a {value} diet
          - { pattern: "I no longer follow a {value} diet", op: end }
      allergic_to:
        type: LIST
        aliases: [allergy, allergies]
        fields: [allergies]
        phrases:
          - I am allergic to {value}
          - I'm allergic to {value}
          - { pattern: "I am no longer allergic to {value}", op: end }
          - { pattern: "I'm no longer allergic to {value}", op: end }
      speaks:
        type: LIST
        description: a language
        aliases: [speaks_language, languages_spoken]
        fields: [languages_spoken, spoken_languages]
        phrases: ["I speak fluent {value}", "I speak {value} fluently"]
      alias:
        type: LIST
        aliases: [also_known_as, aka]
        phrases: ["I am also known as {value}", "My nickname is {value}"]
      open_loop:
        type: LIST
        aliases: [open_loops, todo]
        phrases: ["Remind me to {value}", "Please remind me to {value}", "I still need to {value}"]
      event:
        type: LIST
  Organization:
    aliases: [organisation, org, company, employer]
    properties:
      name: { constraint: UNIQUE }
  Place:
    aliases: [location, city, town]
    properties:
      name: { constraint: UNIQUE }

relationships:
  LIVES_IN:
    source: Person
    target: Place
    cardinality: MANY_TO_ONE
    aliases: [city, location, current_city, resides_in, residence, live_in]
    fields: [city]
    phrases:
      - I live in {value}
      - I now live in {value}
      - I moved to {value}
      - I just moved to {value}
      - I have moved to {value}
      - I've moved to {value}
      - { pattern: "I no longer live in {value}", op: end }
      - { pattern: "I don't live in {value} anymore", op: end }
      - { pattern: "I never lived in {value}", op: retract }
  WORKS_AT:
    source: Person
    target: Organization
    cardinality: MANY_TO_ONE
    aliases: [employer, company, works_for, employed_by, employed_at, work_at]
    fields: [company, employer]
    phrases:
      - I work at {value}
      - I work for {value}
      - I now work at {value}
      - I now work for {value}
      - I started working at {value}
      - { pattern: "I no longer work at {value}", op: end }
      - { pattern: "I no longer work for {value}", op: end }
      - { pattern: "I don't work at {value} anymore", op: end }
      - { pattern: "I quit my job at {value}", op: end }
      - { pattern: "I never worked at {value}", op: retract }
  LIKES:
    source: Person
    kind: preference
    opposite: DISLIKES
    aliases: [like, loves, enjoys]
    phrases:
      - I like {value}
      - I love {value}
      - I enjoy {value}
      - I adore {value}
      - I've always loved {value}
      - I'm really into {value}
      - I'm a fan of {value}
      - I'm a big fan of {value}
      - I'm a huge fan of {value}
      - I'm passionate about {value}
      - { pattern: "I no longer like {value}", op: end }
  DISLIKES:
    source: Person
    kind: preference
    aliases: [dislike, hates]
    phrases:
      - I dislike {value}
      - I hate {value}
      - I don't like {value}
      - I do not like {value}
      - I can't stand {value}
  OWNS:
    source: Person
    aliases: [own]
    phrases:
      - I own a {value}
      - I own an {value}
      - { pattern: "I sold my {value}", op: end }
      - { pattern: "I no longer own a {value}", op: end }
      - { pattern: "I no longer own an {value}", op: end }
  PARTNER:
    source: Person
    target: Person
    cardinality: MANY_TO_ONE
    description: spouse or life partner
    aliases: [spouse, married_to]
    phrases: ["I am married to {value}", "I'm married to {value}"]
  KNOWS:
    source: Person
    target: Person
