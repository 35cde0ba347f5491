CREATE TABLE notes (
    title text PRIMARY KEY,
    author uuid NOT NULL DEFAULT auth.uid() REFERENCES auth.users,
    published boolean NOT NULL DEFAULT false
);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY read_published ON notes FOR SELECT TO anon, authenticated USING (published);
CREATE POLICY keep_own ON notes TO authenticated USING (author = auth.uid());
