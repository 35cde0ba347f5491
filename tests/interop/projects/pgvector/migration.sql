CREATE EXTENSION vector;
CREATE TABLE document (title text PRIMARY KEY, embedding vector(3) NOT NULL);
CREATE INDEX document_nearest ON document USING hnsw (embedding vector_cosine_ops);
