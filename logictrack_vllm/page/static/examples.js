// The last two need a model that reads ordinary English.

export const EXAMPLES = {
  "A chain": "Every pilot is a worker. Every worker is insured. Mara is a pilot. Is Mara insured?",
  "A false claim": "Every gecko is a reptile. No reptile is furry. Pip is a gecko. Is Pip furry?",
  "Two conditions":
    "If someone is trained and careful then they are certified. Every nurse is trained. " +
    "Priya is a nurse. Priya is careful. Is Priya certified?",
  Unknown: "Every tenant is a resident. Kofi is a resident. Is Kofi a tenant?",
  "Multiple choice":
    "Every violinist is a musician. No musician is idle. Ines is a violinist. Which is true?\n" +
    "A) Ines is idle.\nB) Ines is a musician.\nC) Ines is not a violinist.",
  "In your own words":
    "Orders of $50 or more ship free. My basket comes to $64. Do I get free delivery?",
  "A date":
    "Returns are due 30 days after delivery. My coat arrived on 1 March 2027. " +
    "By when must I send it back?",
};
