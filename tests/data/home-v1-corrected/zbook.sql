BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'zbook','create_jobs_and_takes','2027-01-05 21:46:45.251168+00:00');
CREATE TABLE chapters (
            job TEXT NOT NULL REFERENCES jobs,
            number INTEGER NOT NULL,
            title TEXT NOT NULL,
            PRIMARY KEY (job, number)
        );
INSERT INTO "chapters" VALUES('mill-d59a3598',1,'Chapter 1');
INSERT INTO "chapters" VALUES('mill-d59a3598',2,'Chapter 2');
INSERT INTO "chapters" VALUES('mill-d59a3598',3,'Chapter 3');
INSERT INTO "chapters" VALUES('mill-d59a3598',4,'Chapter 4');
INSERT INTO "chapters" VALUES('mill-d59a3598',5,'Chapter 5');
INSERT INTO "chapters" VALUES('parts-1db16e28',2,'Chapter 2');
CREATE TABLE chunks (
            job TEXT NOT NULL REFERENCES jobs,
            position INTEGER NOT NULL,
            chapter INTEGER NOT NULL,
            content TEXT NOT NULL,
            state TEXT NOT NULL,
            take TEXT,
            fault TEXT,
            heard TEXT,
            seconds REAL NOT NULL,
            break_after TEXT NOT NULL,
            text TEXT NOT NULL,
            spoken TEXT NOT NULL,
            PRIMARY KEY (job, position)
        );
INSERT INTO "chunks" VALUES('mill-d59a3598',0,1,'f1b54fd6d61f564275951a1a2876ea59','done','8a0bd0c4484d88fffce9dbb1c83d741e',NULL,NULL,0.36666666666666664,'heading','Chapter 1','Chapter one');
INSERT INTO "chunks" VALUES('mill-d59a3598',1,1,'bdc3434f41141bafd625d5dbf9e71766','done','728ecdfc47efec294f0d8fa1c8aa3f2d',NULL,NULL,2.0,'chapter','Siobhan found a lead pipe. She saw teh cat. You lead the way.','Shivawn found a led pipe. She saw teh cat. You lead the way.');
INSERT INTO "chunks" VALUES('mill-d59a3598',2,2,'cdfa205b2f1c57ef96ee61964df2bb86','done','ef502345b477f59889d8858f70a07d47',NULL,NULL,0.36666666666666664,'heading','Chapter 2','Chapter two');
INSERT INTO "chunks" VALUES('mill-d59a3598',3,2,'bf263acf11bbb71e3c52447691810850','done','5bcb9fabd961e6d0965f2ff6a1c1a3e1',NULL,NULL,0.73333333333333328,'chapter','The boat left at noon.','The boat left at noon.');
INSERT INTO "chunks" VALUES('mill-d59a3598',4,3,'1bbb53012efa53d9e679c46c26ed25bd','done','6134c33b21402063bbd60f5d46b0d5e7',NULL,NULL,0.43333333333333335,'heading','Chapter 3','Chapter three');
INSERT INTO "chunks" VALUES('mill-d59a3598',5,3,'7fac435948a02286610a107a7393a9f9','done','e715b67e8b366ab219b74a3cf441e7fe',NULL,NULL,0.7,'chapter','The owl woke Siobhan.','The owl woke Shivawn.');
INSERT INTO "chunks" VALUES('mill-d59a3598',6,4,'92ed6af94484226f3b0472e20bb7abf2','done','7aa2e7bbde337da1e133f159cf723aef',NULL,NULL,0.4,'heading','Chapter 4','Chapter four');
INSERT INTO "chunks" VALUES('mill-d59a3598',7,4,'209e9eb5f764076ed826b861169376da','done','3a22c62bcedc4444593c3131bdeaaebb',NULL,NULL,0.6,'chapter','The gate was shut.','The gate was shut.');
INSERT INTO "chunks" VALUES('mill-d59a3598',8,5,'254d40ecb75a4fdb4da159b00ec95eef','done','02decfb05e4b9f1d7230abecddb4be69',NULL,NULL,0.4,'heading','Chapter 5','Chapter five');
INSERT INTO "chunks" VALUES('mill-d59a3598',9,5,'8c6d05e4a36072f476dd9adb821c7498','done','a69a63e003d26158e5e0426fa003d26d',NULL,NULL,1.5666666666666667,'chapter','The north road was dry. The south road was wet.','The north road was dry. The south road was wet.');
INSERT INTO "chunks" VALUES('parts-1db16e28',0,2,'cdfa205b2f1c57ef96ee61964df2bb86','done','ef502345b477f59889d8858f70a07d47',NULL,NULL,0.36666666666666664,'heading','Chapter 2','Chapter two');
INSERT INTO "chunks" VALUES('parts-1db16e28',1,2,'5193ef3c641da21f410d521d04058913','done','30e79abc3d92f73d75d22bc3a2e7b712',NULL,NULL,0.93333333333333335,'chapter','The fox ran of. It was late.','The fox ran of. It was late.');
CREATE TABLE edits (
            job TEXT NOT NULL REFERENCES jobs,
            planned TEXT NOT NULL,
            text TEXT,
            spoken TEXT,
            first_attempt INTEGER NOT NULL,
            accepted_take TEXT,
            PRIMARY KEY (job, planned)
        );
INSERT INTO "edits" VALUES('mill-d59a3598','Shivawn found a led pipe. She saw teh cat. You lead the way.','Siobhan found a lead pipe. She saw the cat. You lead the way.','Siobhan found a lead pipe. She saw the cat. You lead the way.',100,NULL);
INSERT INTO "edits" VALUES('mill-d59a3598','The boat left at noon.',NULL,NULL,100,NULL);
INSERT INTO "edits" VALUES('mill-d59a3598','The owl woke Shivawn.',NULL,NULL,100,'e715b67e8b366ab219b74a3cf441e7fe');
INSERT INTO "edits" VALUES('mill-d59a3598','The gate was shut.',NULL,NULL,0,'3a22c62bcedc4444593c3131bdeaaebb');
INSERT INTO "edits" VALUES('parts-1db16e28','The hen sat on teh wall. It was warm.','The hen sat on the wall. It was warm.','The hen sat on the wall. It was warm.',100,NULL);
INSERT INTO "edits" VALUES('parts-1db16e28','The fox ran of. It was late.','The fox ran off. It was late.','The fox ran off. It was late.',100,NULL);
CREATE TABLE jobs (
            id TEXT PRIMARY KEY,
            source TEXT NOT NULL,
            title TEXT NOT NULL,
            finished INTEGER NOT NULL,
            updated REAL NOT NULL,
            author TEXT,
            language TEXT NOT NULL,
            voice_engine TEXT NOT NULL,
            voice_name TEXT NOT NULL,
            settings TEXT NOT NULL,
            voice_profile BLOB NOT NULL,
            cover BLOB
        );
INSERT INTO "jobs" VALUES('mill-d59a3598','{work}/mill.txt','mill',1,1799185607.2863741,NULL,'en','piper','en_US-ljspeech-medium','{"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false}, "identity": "first/en_US-ljspeech-medium", "seed": 0, "check": true, "listen": false, "chars_per_second": 30, "max_seconds": 40, "pace_key": "piper:en_US-ljspeech-medium en", "whole_book": true, "target": {"path": "{work}/mill.m4b", "format": "m4b", "split": false}, "gaps": {"chunk_ms": 450, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500}}',X'',NULL);
INSERT INTO "jobs" VALUES('parts-1db16e28','{work}/parts.txt','parts',1,1799185608.0365253,NULL,'en','piper','en_US-ljspeech-medium','{"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false}, "identity": "first/en_US-ljspeech-medium", "seed": 0, "check": true, "listen": false, "chars_per_second": 30, "max_seconds": 40, "pace_key": "piper:en_US-ljspeech-medium en", "whole_book": false, "target": {"path": "{work}/parts (chapters 2).m4b", "format": "m4b", "split": false}, "gaps": {"chunk_ms": 300, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500}}',X'',NULL);
CREATE TABLE outputs (
            owner TEXT NOT NULL,
            digest TEXT NOT NULL,
            path TEXT NOT NULL,
            PRIMARY KEY (owner, path, digest)
        );
INSERT INTO "outputs" VALUES('mill-d59a3598','36b231c3b034ea407be0e9f7752672b9940129b6235b861348f69a95faf86d31','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('mill-d59a3598','5d983be83a9705f0188cdfe4381d4db1bd17f50ba4d7290d2578cf1f1eec7c7a','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('mill-d59a3598','57c3cddd32d14fb9bed6e1a4d92bc78cc1907cabcda19789858bd4932536077b','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('mill-d59a3598','11589ca00cb35444cafdeab77b0b320c8c4fce8dd8d26a4cc30e3667140f6133','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('parts-1db16e28','caff3767b637505489808322680472fa9adaf657fcf49b4a820af28e8fed189e','{work}/parts.m4b');
INSERT INTO "outputs" VALUES('parts-1db16e28','0606b77d70590e994fc8e1268cbce727d43a921eac079669c2562221d8b9cf45','{work}/parts.m4b');
INSERT INTO "outputs" VALUES('parts-1db16e28','c2d980fa62ec29f55820d1ab795785c76e0090856701df337dcdc708ba7c275e','{work}/parts.m4b');
INSERT INTO "outputs" VALUES('parts-1db16e28','b94fc5bad6283f4a6525f52d729487ea6076a1872ea35d30c13d470e1a63d690','{work}/parts (chapters 2).m4b');
CREATE TABLE pace_samples (
            pace TEXT NOT NULL,
            take TEXT NOT NULL,
            chars INTEGER NOT NULL,
            seconds REAL NOT NULL,
            PRIMARY KEY (pace, take)
        );
CREATE TABLE set_aside (
            job TEXT NOT NULL REFERENCES jobs,
            identity TEXT NOT NULL,
            seed TEXT NOT NULL,
            spoken TEXT NOT NULL,
            PRIMARY KEY (job, identity, seed, spoken)
        ) WITHOUT ROWID;
INSERT INTO "set_aside" VALUES('parts-1db16e28','first/en_US-ljspeech-medium','0','Chapter one');
INSERT INTO "set_aside" VALUES('parts-1db16e28','first/en_US-ljspeech-medium','0','Chapter three');
INSERT INTO "set_aside" VALUES('parts-1db16e28','first/en_US-ljspeech-medium','0','Chapter two');
INSERT INTO "set_aside" VALUES('parts-1db16e28','first/en_US-ljspeech-medium','0','The day ended.');
INSERT INTO "set_aside" VALUES('parts-1db16e28','first/en_US-ljspeech-medium','0','The fox ran of. It was late.');
INSERT INTO "set_aside" VALUES('parts-1db16e28','first/en_US-ljspeech-medium','0','The fox ran off. It was late.');
INSERT INTO "set_aside" VALUES('parts-1db16e28','first/en_US-ljspeech-medium','0','The hen sat on teh wall. It was warm.');
INSERT INTO "set_aside" VALUES('parts-1db16e28','first/en_US-ljspeech-medium','0','The hen sat on the wall. It was warm.');
CREATE TABLE set_paces (pace TEXT PRIMARY KEY, chars_per_second REAL NOT NULL);
CREATE TABLE splits (content TEXT PRIMARY KEY);
INSERT INTO "splits" VALUES('8c6d05e4a36072f476dd9adb821c7498');
CREATE TABLE takes (
            key TEXT PRIMARY KEY,
            content TEXT NOT NULL,
            attempt INTEGER NOT NULL,
            seconds REAL NOT NULL,
            ended INTEGER NOT NULL,
            marks TEXT NOT NULL,
            checksum INTEGER,
            UNIQUE (content, attempt)
        );
INSERT INTO "takes" VALUES('ef502345b477f59889d8858f70a07d47','cdfa205b2f1c57ef96ee61964df2bb86',0,0.3666875,1,'[]',758087095);
INSERT INTO "takes" VALUES('71a4afaeb0b2c9b58180a5723bcd9a98','bf263acf11bbb71e3c52447691810850',0,0.7333125,1,'[]',1242918435);
INSERT INTO "takes" VALUES('6134c33b21402063bbd60f5d46b0d5e7','1bbb53012efa53d9e679c46c26ed25bd',0,0.4333125,1,'[]',2833032988);
INSERT INTO "takes" VALUES('e715b67e8b366ab219b74a3cf441e7fe','7fac435948a02286610a107a7393a9f9',0,0.7,1,'[]',3741473338);
INSERT INTO "takes" VALUES('7aa2e7bbde337da1e133f159cf723aef','92ed6af94484226f3b0472e20bb7abf2',0,0.4,1,'[]',1398604616);
INSERT INTO "takes" VALUES('3a22c62bcedc4444593c3131bdeaaebb','209e9eb5f764076ed826b861169376da',0,0.3,0,'[]',3119255313);
INSERT INTO "takes" VALUES('77e9daeaffbf36d623421fbc4a096aa5','209e9eb5f764076ed826b861169376da',1,0.3,0,'[]',281759169);
INSERT INTO "takes" VALUES('503df424bb968a700836560a934c0f93','209e9eb5f764076ed826b861169376da',2,0.3,0,'[]',69134357);
INSERT INTO "takes" VALUES('2d98668300bb2741e1720893f8323b17','209e9eb5f764076ed826b861169376da',3,0.3,0,'[]',412891783);
INSERT INTO "takes" VALUES('02decfb05e4b9f1d7230abecddb4be69','254d40ecb75a4fdb4da159b00ec95eef',0,0.4,1,'[]',1475028068);
INSERT INTO "takes" VALUES('ca72ca338ec9a9fca7ef1e70eadc8e26','8c6d05e4a36072f476dd9adb821c7498',0,0.5,0,'[]',592789723);
INSERT INTO "takes" VALUES('9d55bf2f485ef195a0ad0b56d1cb2f0e','8c6d05e4a36072f476dd9adb821c7498',1,0.5,0,'[]',3749470172);
INSERT INTO "takes" VALUES('d080e496cdfe378ce4deaf5c7c654e49','af5e838347a45390ac5bab40bca4bb9b',0,0.7666875,1,'[]',3097194412);
INSERT INTO "takes" VALUES('7406454d7d36ca5ca48e2697e72798ee','cf01026509a52f510c8660b6863bd3a3',0,0.7666875,1,'[]',2852828720);
INSERT INTO "takes" VALUES('a69a63e003d26158e5e0426fa003d26d','8c6d05e4a36072f476dd9adb821c7498',-1948806279,2.133375,1,'[[0, 0.0], [24, 1.0666875]]',4176454128);
INSERT INTO "takes" VALUES('2481827105d5f1cd55547b255ec21ab9','bdc3434f41141bafd625d5dbf9e71766',0,2.0,1,'[]',1147879965);
INSERT INTO "takes" VALUES('8a0bd0c4484d88fffce9dbb1c83d741e','f1b54fd6d61f564275951a1a2876ea59',0,0.3666875,1,'[]',1323676329);
INSERT INTO "takes" VALUES('728ecdfc47efec294f0d8fa1c8aa3f2d','e09ce7985b3e468e97e3cc8abd591162',100,2.0333125,1,'[]',163865435);
INSERT INTO "takes" VALUES('5bcb9fabd961e6d0965f2ff6a1c1a3e1','bf263acf11bbb71e3c52447691810850',100,0.7333125,1,'[]',3208345482);
INSERT INTO "takes" VALUES('8ded557d427b877d647cbdf5a04b7ac8','7fac435948a02286610a107a7393a9f9',100,0.7,1,'[]',825072719);
INSERT INTO "takes" VALUES('fce8a25d82133ee4bf36631698d6e4e1','c728ae4c93411c175c94fce6df1e6c53',0,0.4666875,1,'[]',4060111182);
INSERT INTO "takes" VALUES('61ec190ca1448e2fed8cc77026b3f45d','5193ef3c641da21f410d521d04058913',0,0.9333125,1,'[]',3827650111);
INSERT INTO "takes" VALUES('f1222e70e0faeadecdd359770b7abc1b','d6f34a2c2c526030e876af19c631ff13',0,1.2333125,1,'[]',3359829489);
INSERT INTO "takes" VALUES('884154b45c6702670c86de7354bea494','9d734c3ea07d496569a68f775187f025',100,1.2333125,1,'[]',2148588884);
INSERT INTO "takes" VALUES('30e79abc3d92f73d75d22bc3a2e7b712','b962e8c5e16175a5dcff382fa5d60ba8',100,0.9666875,1,'[]',2912660401);
CREATE TABLE unfinished (
            take TEXT PRIMARY KEY,
            content TEXT NOT NULL,
            work BLOB NOT NULL
        );
CREATE TABLE verdicts (
            take TEXT NOT NULL REFERENCES takes ON DELETE CASCADE,
            checker TEXT NOT NULL,
            fault TEXT,
            damage REAL NOT NULL,
            heard TEXT,
            words TEXT NOT NULL,
            PRIMARY KEY (take, checker)
        );
INSERT INTO "verdicts" VALUES('ef502345b477f59889d8858f70a07d47','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('71a4afaeb0b2c9b58180a5723bcd9a98','signal-2/0.7',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('6134c33b21402063bbd60f5d46b0d5e7','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('e715b67e8b366ab219b74a3cf441e7fe','signal-2/0.7',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('7aa2e7bbde337da1e133f159cf723aef','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('3a22c62bcedc4444593c3131bdeaaebb','signal-2/0.6','cut off at the step limit',0.5,NULL,'[]');
INSERT INTO "verdicts" VALUES('77e9daeaffbf36d623421fbc4a096aa5','signal-2/0.6','cut off at the step limit',0.5,NULL,'[]');
INSERT INTO "verdicts" VALUES('503df424bb968a700836560a934c0f93','signal-2/0.6','cut off at the step limit',0.5,NULL,'[]');
INSERT INTO "verdicts" VALUES('2d98668300bb2741e1720893f8323b17','signal-2/0.6','cut off at the step limit',0.5,NULL,'[]');
INSERT INTO "verdicts" VALUES('02decfb05e4b9f1d7230abecddb4be69','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('ca72ca338ec9a9fca7ef1e70eadc8e26','signal-2/1.6','cut off at the step limit',0.68085106382978722,NULL,'[]');
INSERT INTO "verdicts" VALUES('9d55bf2f485ef195a0ad0b56d1cb2f0e','signal-2/1.6','cut off at the step limit',0.68085106382978722,NULL,'[]');
INSERT INTO "verdicts" VALUES('d080e496cdfe378ce4deaf5c7c654e49','signal-2/0.8',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('7406454d7d36ca5ca48e2697e72798ee','signal-2/0.8',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('2481827105d5f1cd55547b255ec21ab9','signal-2/2.0',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('8a0bd0c4484d88fffce9dbb1c83d741e','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('728ecdfc47efec294f0d8fa1c8aa3f2d','signal-2/2.0',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('5bcb9fabd961e6d0965f2ff6a1c1a3e1','signal-2/0.7',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('8ded557d427b877d647cbdf5a04b7ac8','signal-2/0.7',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('fce8a25d82133ee4bf36631698d6e4e1','signal-2/0.5',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('61ec190ca1448e2fed8cc77026b3f45d','signal-2/0.9',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('f1222e70e0faeadecdd359770b7abc1b','signal-2/1.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('884154b45c6702670c86de7354bea494','signal-2/1.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('30e79abc3d92f73d75d22bc3a2e7b712','signal-2/1.0',NULL,0.0,NULL,'[]');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX "idx_chunks_job_content"
    ON "chunks" ("job", "content");
CREATE INDEX "idx_chunks_job_state"
    ON "chunks" ("job", "state");
COMMIT;
PRAGMA user_version = 1;
