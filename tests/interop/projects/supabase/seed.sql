INSERT INTO auth.users VALUES ('00000000-0000-4000-8000-00000000000a', 'ann@example.com'),
                              ('00000000-0000-4000-8000-00000000000b', 'bob@example.com');
INSERT INTO notes SELECT split_part(email, '@', 1) || '-draft', id FROM auth.users;
INSERT INTO notes SELECT 'news', id, true FROM auth.users WHERE email = 'bob@example.com';
