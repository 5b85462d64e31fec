//! Closed lists of English words.

use std::collections::HashSet;
use std::sync::OnceLock;

pub struct List(&'static str, OnceLock<HashSet<&'static str>>);

impl List {
    const fn new(words: &'static str) -> Self {
        Self(words, OnceLock::new())
    }

    pub fn has(&self, word: &str) -> bool {
        self.1.get_or_init(|| self.0.split(' ').collect()).contains(word)
    }
}

pub static ARTICLES: List = List::new("a an the any some this these those each every all");
pub static BE: List = List::new("am is are was were be been being get gets got");
pub static DO: List = List::new("do does did can could will would shall should must may might");
pub static HAVE: List = List::new("has have had having");
pub static PREPOSITIONS: List = List::new(
    "of in on at to for from by with into onto about as under over through via against between within upon across among",
);
pub static FIRST_PERSON: List = List::new("i me my myself mine we us our ours ourselves");
pub static OTHER_FUNCTION_WORDS: List = List::new(
    "what which who whom whose where when how that it its they them their he she his her him and 's there here then so \
     if whether please also too else both ever still yet now currently presently nowadays today right exactly actually \
     really just again anyway anything anyone anybody something someone somebody everything everyone everybody many \
     much up out off one ones dr mr mrs ms prof sir you far moment precisely specifically approximately roughly already kindly",
);

/// A question is answered whether or not a key accounts for these.
pub static OPTIONAL: List = List::new(
    "name names named called known kind kinds type types sort sorts thing things stuff usually directly big large detail \
     details information info value money recorded listed stored given offhand list officially mainly primarily typically normally \
     generally supposed",
);
/// Nor for these, before a noun.
pub static OPTIONAL_ADJECTIVES: List =
    List::new("current present main primary usual direct immediate exact full official whole different various");
/// A key is named whether or not the question has these of its words.
pub static DISPENSABLE: List = List::new(
    "name number no num id date time count amount level value code address current primary main total kg km m cm g lb \
     usd eur gbp pct percent year day hour minute second money",
);

/// Units, and words that say how a figure is taken. "How big" names `area_hectares` without them.
pub static MEASURES: List = List::new(
    "hectare ha acre sqm sqft sq square m2 ft feet foot meter metre kilometer kilometre mile mm inch ton tonne kilogram \
     gram mg litre liter ml kw mw kwh mwh gb tb mb ms min sec week month mph kmh kph knot celsius euro dollar pound \
     cent million annual yearly monthly weekly daily hourly per average avg max maximum top list asking unit base gross \
     seating operational overall estimated expected",
);

/// Nouns for someone or something in its relation to another.
pub static ROLES: List = List::new(
    "boss chief head lead ceo cfo cto coo president chair chairman captain coach host friend colleague spouse husband \
     wife sibling sister brother mother father mom mum dad parent child kid son daughter cousin aunt uncle niece nephew \
     grandmother grandfather grandma grandpa neighbour rival member subsidiary affiliate landlord author sponsor mentor \
     tutor contact rep representative guardian pilot capital custodian heir deputy aide referee umpire judge \
     attorney counsel architect vet dean mayor grandchild grandson granddaughter",
);
/// Verbs that look like nouns, or that keys often have in their bare form.
pub static VERBS: List = List::new(
    "offer transfer deliver cover sponsor monitor mentor tutor refer order answer enter author register administer \
     prefer discover remember represent prevent rent assist grant want manage own run use know like love hate supply \
     produce sell buy acquire operate control employ supervise oversee handle teach follow invest pay send lead head \
     coach host captain finance influence guarantee reference commence mention implement support contain include store serve \
     maintain affect block treat grow import export publish regulate govern insure fund approve review inspect trigger \
     suffer recover charter invent",
);
/// They add nothing to the noun in "What industry does it operate in?" or "What acquisitions has it made?".
pub static LIGHT_VERBS: List =
    List::new("oper belong fall trade use hold carri fli make take bear write play speak regist live resid worth");
/// After a company's name.
pub static LEGAL_FORMS: List = List::new("inc corp corporation ltd llc gmbh co plc ag sa limited");
/// What they point to can be of any sort, so "what music" cannot be taken on trust.
pub static VAGUE_VERBS: List =
    List::new("like dislike love hate enjoy prefer own have use know play want need buy event loop favourite interest");

pub static ANY_PERSON: List = List::new("person people individual human");
pub static PERSONS: List = List::new(
    "employee staff user customer client patient doctor physician nurse student teacher professor author writer actor \
     director artist musician player coach member manager engineer developer researcher scientist executive officer \
     agent owner driver pilot farmer grower contact worker colleague friend man woman guest tenant lawyer \
     attorney solicitor technician mechanic electrician analyst designer accountant consultant surgeon dentist \
     therapist pharmacist veterinarian journalist reporter editor singer athlete politician senator minister inspector \
     volunteer intern passenger resident pupil lecturer instructor chef realtor",
);
pub static ANY_ORGANIZATION: List = List::new("organization organisation company firm business corporation org");
pub static ORGANIZATIONS: List = List::new(
    "bank hospital clinic school university college agency startup employer vendor supplier carrier studio publisher \
     institution institute club team department subsidiary manufacturer insurer airline shop lab customer client entity \
     charity foundation ministry council cooperative retailer distributor wholesaler lender broadcaster union",
);
pub static ANY_PLACE: List = List::new("place location city town");
pub static PLACES: List = List::new(
    "country region state office site port airport building room venue address village warehouse station \
     district neighborhood neighbourhood suburb province county continent island street campus stadium arena harbour \
     harbor depot zone datacenter",
);
/// Nouns that stand beside a name to say what it is, as in "project Atlas".
pub static THINGS: List = List::new(
    "account project team product service system department division group program programme app application platform \
     store branch region contract deal portfolio campaign initiative ticket order book film movie course model database \
     server cluster repository repo pipeline camera car dog cat",
);

/// Starts of words that the stemmer would take for another: an account is not accountable, and a department does not depart.
pub const OWN_ROOTS: [&str; 15] = [
    "operational",
    "contractor",
    "engineer",
    "universit",
    "animal",
    "accountab",
    "authorit",
    "officer",
    "department",
    "organizat",
    "organisat",
    "authoriz",
    "authoris",
    "several",
    "importan",
];
/// Titles that are written either way.
pub const ACRONYMS: [[&str; 2]; 7] = [
    ["ceo", "chief executive officer"],
    ["cfo", "chief financial officer"],
    ["cto", "chief technology officer"],
    ["coo", "chief operating officer"],
    ["cio", "chief information officer"],
    ["cmo", "chief marketing officer"],
    ["vp", "vice president"],
];

/// Each base form, and then its past forms.
pub const IRREGULAR: &str = "buy bought|sell sold|send sent|pay paid|lead led|run ran|make made|build built|hold held|\
    write wrote written|teach taught|speak spoke spoken|know knew known|take took taken|give gave given|go went gone|\
    come came|leave left|meet met|win won|lose lost|drive drove driven|fly flew flown|eat ate eaten|drink drank drunk|\
    see saw seen|oversee oversaw overseen|grow grew grown|begin began begun|bring brought|keep kept|lend lent|\
    spend spent|sing sang sung|swim swam|ride rode ridden|wear wore worn|choose chose chosen|draw drew drawn|sit sat|\
    withdraw withdrew withdrawn|repay repaid|underwrite underwrote underwritten|break broke broken|fight fought|\
    catch caught|feed fed|tell told|say said|become became|steal stole stolen|shoot shot|\
    hear heard|sow sown|show shown|forbid forbade forbidden|undergo underwent undergone|undertake undertook undertaken|\
    rebuild rebuilt|rewrite rewrote rewritten|resell resold|deal dealt|beat beaten|breed bred|stand stood|seek sought|\
    fall fell fallen|tear tore torn|spin spun|uphold upheld|born born";
