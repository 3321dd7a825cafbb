// The link that brought a participant here.

const LONGEST_ID = 200;
const LONGEST_QUERY = 4000;

// Only names that always mean a person. A bare "id" may be the study's, and so everyone's.
const USUAL_NAMES = [
  ...["participant", "participant_id", "subject_id"],
  ...["PROLIFIC_PID", "workerId", "sona_id", "survey_code"],
];
// A gap that a recruiting site has left unfilled, such as {{%PROLIFIC_PID%}} or %SURVEY_CODE%.
const UNFILLED = /^(\$?\{.*\}|%.*%)$/;

const plain = (name) => name.toLowerCase().replaceAll("_", "");

/** All of its parameters, as they are written after the "?". */
export const query = location.search.slice(1, 1 + LONGEST_QUERY);

/** The value of `parameter`, or else of one that usually holds an id. It is "" if there is none. */
export function participantId(parameter) {
  const given = [...new URLSearchParams(location.search)];
  const valuesOf = (wanted) =>
    given.filter(([name]) => plain(name) === plain(wanted)).map(([, value]) => value.trim());
  const values = [parameter, ...USUAL_NAMES].flatMap(valuesOf);
  const id = values.find((value) => value && !UNFILLED.test(value)) ?? "";
  return [...id].slice(0, LONGEST_ID).join("");
}
