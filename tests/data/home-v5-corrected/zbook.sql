BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'zbook','create_jobs_and_takes','2027-01-05 21:46:50.629643+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'zbook','add_library_tags','2027-01-05 21:46:50.632587+00:00');
INSERT INTO "_sqlite_migrations" VALUES(3,'zbook','add_other_voices','2027-01-05 21:46:50.636667+00:00');
INSERT INTO "_sqlite_migrations" VALUES(4,'zbook','add_targets_of_outputs','2027-01-05 21:46:50.640500+00:00');
INSERT INTO "_sqlite_migrations" VALUES(5,'zbook','add_places_of_edits','2027-01-05 21:46:50.645006+00:00');
CREATE TABLE chapters (
            job TEXT NOT NULL REFERENCES jobs,
            number INTEGER NOT NULL,
            title TEXT NOT NULL,
            PRIMARY KEY (job, number)
        );
INSERT INTO "chapters" VALUES('mill-c708da95',1,'Chapter 1');
INSERT INTO "chapters" VALUES('mill-c708da95',2,'Chapter 2');
INSERT INTO "chapters" VALUES('mill-c708da95',3,'Chapter 3');
INSERT INTO "chapters" VALUES('mill-c708da95',4,'Chapter 4');
INSERT INTO "chapters" VALUES('mill-c708da95',5,'Chapter 5');
INSERT INTO "chapters" VALUES('mill-c708da95',6,'Chapter 6');
INSERT INTO "chapters" VALUES('mill-c708da95',7,'Chapter 7');
INSERT INTO "chapters" VALUES('parts-2280b8a2',2,'Chapter 2');
INSERT INTO "chapters" VALUES('alice-da827ef8',1,'Chapter 1');
INSERT INTO "chapters" VALUES('recut-dd94e2ad',1,'Chapter 1');
INSERT INTO "chapters" VALUES('unfit-e0698592',1,'Chapter 1');
INSERT INTO "chapters" VALUES('stopped-b698cda4',1,'Chapter 1');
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
            spoken TEXT NOT NULL, voice TEXT, pause_ms INTEGER,
            PRIMARY KEY (job, position)
        );
INSERT INTO "chunks" VALUES('mill-c708da95',0,1,'f1b54fd6d61f564275951a1a2876ea59','done','8a0bd0c4484d88fffce9dbb1c83d741e',NULL,NULL,0.36666666666666664,'heading','Chapter 1','Chapter one',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',1,1,'bdc3434f41141bafd625d5dbf9e71766','done','51f6b6b6ee315a5b3f40fce390532378',NULL,NULL,2.0,'chapter','Siobhan found a lead pipe. She saw teh cat. You lead the way.','Shivawn found a led pipe. She saw teh cat. You lead the way.',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',2,2,'cdfa205b2f1c57ef96ee61964df2bb86','done','ef502345b477f59889d8858f70a07d47',NULL,NULL,0.36666666666666664,'heading','Chapter 2','Chapter two',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',3,2,'bf263acf11bbb71e3c52447691810850','done','5bcb9fabd961e6d0965f2ff6a1c1a3e1',NULL,NULL,0.73333333333333328,'chapter','The boat left at noon.','The boat left at noon.',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',4,3,'1bbb53012efa53d9e679c46c26ed25bd','done','6134c33b21402063bbd60f5d46b0d5e7',NULL,NULL,0.43333333333333335,'heading','Chapter 3','Chapter three',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',5,3,'7fac435948a02286610a107a7393a9f9','done','e715b67e8b366ab219b74a3cf441e7fe',NULL,NULL,0.7,'chapter','The owl woke Siobhan.','The owl woke Shivawn.',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',6,4,'92ed6af94484226f3b0472e20bb7abf2','done','7aa2e7bbde337da1e133f159cf723aef',NULL,NULL,0.4,'heading','Chapter 4','Chapter four',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',7,4,'209e9eb5f764076ed826b861169376da','done','3a22c62bcedc4444593c3131bdeaaebb',NULL,NULL,0.6,'chapter','The gate was shut.','The gate was shut.',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',8,5,'254d40ecb75a4fdb4da159b00ec95eef','done','02decfb05e4b9f1d7230abecddb4be69',NULL,NULL,0.4,'heading','Chapter 5','Chapter five',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',9,5,'8c6d05e4a36072f476dd9adb821c7498','done','a69a63e003d26158e5e0426fa003d26d',NULL,NULL,1.5666666666666667,'chapter','The north road was dry. The south road was wet.','The north road was dry. The south road was wet.',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',10,6,'2aa63a6d5b657ed2a87c75c461725708','done','94e060096d81bf05eeec66358a5127dd',NULL,NULL,0.36666666666666664,'heading','Chapter 6','Chapter six',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',11,6,'d40c037b4303700f10599fbf1aa102a3','done','3c95f9ec5586f7210e450c3cc7f647bc',NULL,NULL,0.8,'chapter','Niamh paid 12 pence.','Niamh paid twelve pence.',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',12,7,'aadc35572800cae5415b8cd322567a08','done','d0e3fbacb29167f574391e19cd3de38a',NULL,NULL,0.43333333333333335,'heading','Chapter 7','Chapter seven',NULL,NULL);
INSERT INTO "chunks" VALUES('mill-c708da95',13,7,'02312702b597c90f8c0c924052b72902','done','f60d9f8ff0ec17835bc485368f628668',NULL,NULL,0.7,'chapter','Then Niamh went home.','Then Niamh went home.',NULL,NULL);
INSERT INTO "chunks" VALUES('parts-2280b8a2',0,2,'cdfa205b2f1c57ef96ee61964df2bb86','done','ef502345b477f59889d8858f70a07d47',NULL,NULL,0.36666666666666664,'heading','Chapter 2','Chapter two',NULL,NULL);
INSERT INTO "chunks" VALUES('parts-2280b8a2',1,2,'5193ef3c641da21f410d521d04058913','done','30e79abc3d92f73d75d22bc3a2e7b712',NULL,NULL,0.93333333333333335,'chapter','The fox ran of. It was late.','The fox ran of. It was late.',NULL,NULL);
INSERT INTO "chunks" VALUES('alice-da827ef8',0,1,'f1b54fd6d61f564275951a1a2876ea59','done','8a0bd0c4484d88fffce9dbb1c83d741e',NULL,NULL,0.36666666666666664,'heading','Chapter 1','Chapter one',NULL,NULL);
INSERT INTO "chunks" VALUES('alice-da827ef8',1,1,'6e43f0879f7b0749dc3fbc64dbd96da9','done','af6149c698982150c869ee65d2fdf586',NULL,NULL,0.16666666666666666,'chunk','“No,”','“No,”','piper:en_US-john-medium',NULL);
INSERT INTO "chunks" VALUES('alice-da827ef8',2,1,'148f44463f137987bbcc3cfd091d903b','done','e8fa99d4b65f19be5aabaa8eed13a935',NULL,NULL,0.36666666666666664,'paragraph','said Alice.','said Alice.',NULL,NULL);
INSERT INTO "chunks" VALUES('alice-da827ef8',3,1,'c6486b278f1cddc1d809ebe9ba9c119c','done','345c66684f8c35f2ac73b721fd6749c9',NULL,NULL,0.2,'chunk','“Yes,”','“Yes,”','piper:en_US-john-medium',NULL);
INSERT INTO "chunks" VALUES('alice-da827ef8',4,1,'148f44463f137987bbcc3cfd091d903b','done','e8fa99d4b65f19be5aabaa8eed13a935',NULL,NULL,0.36666666666666664,'paragraph','said Alice.','said Alice.',NULL,NULL);
INSERT INTO "chunks" VALUES('alice-da827ef8',5,1,'054ca618b4691b5b3905ed5245004f6b','done','3898e87a87d5eb5d8a4b97750009e607',NULL,NULL,0.33333333333333332,'chunk','“Perhaps,”','“Perhaps,”','piper:en_US-john-medium',NULL);
INSERT INTO "chunks" VALUES('alice-da827ef8',6,1,'148f44463f137987bbcc3cfd091d903b','done','e8fa99d4b65f19be5aabaa8eed13a935',NULL,NULL,0.36666666666666664,'chapter','said Alice.','said Alice.',NULL,NULL);
INSERT INTO "chunks" VALUES('recut-dd94e2ad',0,1,'f1b54fd6d61f564275951a1a2876ea59','done','8a0bd0c4484d88fffce9dbb1c83d741e',NULL,NULL,0.36666666666666664,'heading','Chapter 1','Chapter one',NULL,NULL);
INSERT INTO "chunks" VALUES('recut-dd94e2ad',1,1,'12961e2b618c1bea47a81eb776cd50e7','done','5a5c16abca6e484cc3e8a6e8e151fa18',NULL,NULL,1.3333333333333333,'chunk','Tom took the old cart down to the river.','Tom took the old cart down to the river.',NULL,NULL);
INSERT INTO "chunks" VALUES('recut-dd94e2ad',2,1,'d92f970f32dfc20c8eded15392e8f173','done','af3ea3039e500c8a09f5d2ce2d38ef67',NULL,NULL,1.2666666666666666,'chunk','The water was high and brown that day.','The water was high and brown that day.',NULL,NULL);
INSERT INTO "chunks" VALUES('recut-dd94e2ad',3,1,'cb9fd644e6ac2f8498763e42e1e37745','done','e7001b1be2f1ef042338617d75bebd0c',NULL,NULL,1.1666666666666667,'chapter','He turned back before it grew dark.','He turned back before it grew dark.',NULL,NULL);
INSERT INTO "chunks" VALUES('unfit-e0698592',0,1,'f1b54fd6d61f564275951a1a2876ea59','done','8a0bd0c4484d88fffce9dbb1c83d741e',NULL,NULL,0.36666666666666664,'heading','Chapter 1','Chapter one',NULL,NULL);
INSERT INTO "chunks" VALUES('unfit-e0698592',1,1,'75fbd8aa467678288e8ef21f78c59ec8','done','af1acd16779ebca2d954256f43c48d11',NULL,NULL,1.1666666666666667,'chapter','Meg swept teh yard. Then she slept.','Meg swept teh yard. Then she slept.',NULL,NULL);
INSERT INTO "chunks" VALUES('stopped-b698cda4',0,1,'f1b54fd6d61f564275951a1a2876ea59','done','8a0bd0c4484d88fffce9dbb1c83d741e',NULL,NULL,0.36666666666666664,'heading','Chapter 1','Chapter one',NULL,NULL);
INSERT INTO "chunks" VALUES('stopped-b698cda4',1,1,'db8dedd5f6d4f39eeb8aa421b2946a2f','done','1af1821bac046329469dc312f94c9e51',NULL,NULL,1.1,'chapter','The bell rang twice. Nobody came.','The bell rang twice. Nobody came.',NULL,NULL);
CREATE TABLE edits (
            job TEXT NOT NULL REFERENCES jobs,
            planned TEXT NOT NULL,
            text TEXT,
            spoken TEXT,
            first_attempt INTEGER NOT NULL,
            accepted_take TEXT, written TEXT, in_chapter INTEGER, fits INTEGER NOT NULL DEFAULT 1,
            PRIMARY KEY (job, planned)
        );
INSERT INTO "edits" VALUES('mill-c708da95','Shivawn found a led pipe. She saw teh cat. You lead the way.','Siobhan found a lead pipe. She saw the cat. You lead the way.','Shivawn found a lead pipe. She saw the cat. You lead the way.',100,NULL,'Siobhan found a lead pipe. She saw teh cat. You lead the way.',1,1);
INSERT INTO "edits" VALUES('mill-c708da95','The boat left at noon.',NULL,NULL,100,NULL,'The boat left at noon.',2,1);
INSERT INTO "edits" VALUES('mill-c708da95','The owl woke Shivawn.',NULL,NULL,100,'e715b67e8b366ab219b74a3cf441e7fe','The owl woke Siobhan.',3,1);
INSERT INTO "edits" VALUES('mill-c708da95','The gate was shut.',NULL,NULL,0,'3a22c62bcedc4444593c3131bdeaaebb','The gate was shut.',4,1);
INSERT INTO "edits" VALUES('mill-c708da95','Niamh paid twelve pence.',NULL,'Neev paid twelve pence.',100,NULL,'Niamh paid 12 pence.',6,1);
INSERT INTO "edits" VALUES('mill-c708da95','Then Niamh went home.',NULL,'Then Neev went home.',100,NULL,'Then Niamh went home.',7,1);
INSERT INTO "edits" VALUES('parts-2280b8a2','The hen sat on teh wall. It was warm.','The hen sat on the wall. It was warm.','The hen sat on the wall. It was warm.',100,NULL,'The hen sat on teh wall. It was warm.',1,1);
INSERT INTO "edits" VALUES('parts-2280b8a2','The fox ran of. It was late.','The fox ran off. It was late.','The fox ran off. It was late.',100,NULL,'The fox ran of. It was late.',2,1);
INSERT INTO "edits" VALUES('alice-da827ef8','said Alice.','said Alice crossly.','said Alice crossly.',100,NULL,'said Alice.',1,1);
INSERT INTO "edits" VALUES('recut-dd94e2ad','Tom took teh old cart down to the river. The water was high and brown that day. He turned back before it grew dark.','Tom took the old cart down to the river. The water was high and brown that day. He turned back before it grew dark.','Tom took the old cart down to the river. The water was high and brown that day. He turned back before it grew dark.',100,NULL,'Tom took teh old cart down to the river. The water was high and brown that day. He turned back before it grew dark.',1,1);
INSERT INTO "edits" VALUES('recut-dd94e2ad','Tom took the old cart down to the river.','Tom took the new cart down to the river.','Tom took the new cart down to the river.',100,NULL,'Tom took the old cart down to the river.',1,1);
INSERT INTO "edits" VALUES('unfit-e0698592','Meg swept teh barn. Then she slept.','Meg swept the barn. Then she slept.','Meg swept the barn. Then she slept.',100,NULL,'Meg swept teh barn. Then she slept.',1,0);
INSERT INTO "edits" VALUES('stopped-b698cda4','The bell rang twice. Nobody came.','The bell rang once. Nobody came.','The bell rang once. Nobody came.',100,NULL,'The bell rang twice. Nobody came.',1,1);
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
        , tags TEXT NOT NULL DEFAULT '{}');
INSERT INTO "jobs" VALUES('mill-c708da95','{work}/mill.txt','mill',1,1799185613.4309123,'Ann Reed','en','piper','en_US-ljspeech-medium','{"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false, "server": null, "server_model": null, "server_fields": null}, "identity": "first/en_US-ljspeech-medium", "seed": 0, "check": true, "listen": false, "chars_per_second": 30, "max_seconds": 40, "pace_key": "piper:en_US-ljspeech-medium en", "whole_book": true, "target": {"path": "{work}/mill.m4b", "format": "m4b", "split": false, "bitrate": null, "preset": null, "subtitles": null}, "gaps": {"chunk_ms": 450, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500, "head_ms": 0}, "mastering": {"loudness": -18.0, "speed": 1.0, "by_rms": false, "headroom_db": 0}, "roles": {}, "credit_readings": [], "pronunciations": {"Niamh": "Neev"}}',X'',NULL,'{"narrator": null, "series": null, "series_part": null, "description": null, "date": null, "publisher": null}');
INSERT INTO "jobs" VALUES('parts-2280b8a2','{work}/parts.txt','parts',1,1799185614.1478214,NULL,'en','piper','en_US-ljspeech-medium','{"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false, "server": null, "server_model": null, "server_fields": null}, "identity": "first/en_US-ljspeech-medium", "seed": 0, "check": true, "listen": false, "chars_per_second": 30, "max_seconds": 40, "pace_key": "piper:en_US-ljspeech-medium en", "whole_book": false, "target": {"path": "{work}/parts (chapters 2).m4b", "format": "m4b", "split": false, "bitrate": null, "preset": null, "subtitles": null}, "gaps": {"chunk_ms": 300, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500, "head_ms": 0}, "mastering": {"loudness": -18.0, "speed": 1.0, "by_rms": false, "headroom_db": 0}, "roles": {}, "credit_readings": [], "pronunciations": {}}',X'',NULL,'{"narrator": null, "series": null, "series_part": null, "description": null, "date": null, "publisher": null}');
INSERT INTO "jobs" VALUES('alice-da827ef8','{work}/alice.txt','alice',1,1799185614.9944069,NULL,'en','piper','en_US-ljspeech-medium','{"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false, "server": null, "server_model": null, "server_fields": null}, "identity": "first/en_US-ljspeech-medium", "seed": 0, "check": true, "listen": false, "chars_per_second": 30, "max_seconds": 40, "pace_key": "piper:en_US-ljspeech-medium en", "whole_book": true, "target": {"path": "{work}/alice.m4b", "format": "m4b", "split": false, "bitrate": null, "preset": null, "subtitles": null}, "gaps": {"chunk_ms": 300, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500, "head_ms": 0}, "mastering": {"loudness": -18.0, "speed": 1.0, "by_rms": false, "headroom_db": 0}, "roles": {"piper:en_US-john-medium": {"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false, "server": null, "server_model": null, "server_fields": null}, "identity": "first/en_US-john-medium", "listen": false, "pace_key": "piper:en_US-john-medium en"}}, "credit_readings": [], "pronunciations": {}}',X'',NULL,'{"narrator": null, "series": null, "series_part": null, "description": null, "date": null, "publisher": null}');
INSERT INTO "jobs" VALUES('recut-dd94e2ad','{work}/recut.txt','recut',1,1799185616.3709271,NULL,'en','piper','en_US-ljspeech-medium','{"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false, "server": null, "server_model": null, "server_fields": null}, "identity": "first/en_US-ljspeech-medium", "seed": 0, "check": true, "listen": false, "chars_per_second": 30, "max_seconds": 2, "pace_key": "piper:en_US-ljspeech-medium en", "whole_book": true, "target": {"path": "{work}/recut.m4b", "format": "m4b", "split": false, "bitrate": null, "preset": null, "subtitles": null}, "gaps": {"chunk_ms": 300, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500, "head_ms": 0}, "mastering": {"loudness": -18.0, "speed": 1.0, "by_rms": false, "headroom_db": 0}, "roles": {}, "credit_readings": [], "pronunciations": {}}',X'',NULL,'{"narrator": null, "series": null, "series_part": null, "description": null, "date": null, "publisher": null}');
INSERT INTO "jobs" VALUES('unfit-e0698592','{work}/unfit.txt','unfit',1,1799185617.0791438,NULL,'en','piper','en_US-ljspeech-medium','{"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false, "server": null, "server_model": null, "server_fields": null}, "identity": "first/en_US-ljspeech-medium", "seed": 0, "check": true, "listen": false, "chars_per_second": 30, "max_seconds": 40, "pace_key": "piper:en_US-ljspeech-medium en", "whole_book": true, "target": {"path": "{work}/unfit.m4b", "format": "m4b", "split": false, "bitrate": null, "preset": null, "subtitles": null}, "gaps": {"chunk_ms": 300, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500, "head_ms": 0}, "mastering": {"loudness": -18.0, "speed": 1.0, "by_rms": false, "headroom_db": 0}, "roles": {}, "credit_readings": [], "pronunciations": {}}',X'',NULL,'{"narrator": null, "series": null, "series_part": null, "description": null, "date": null, "publisher": null}');
INSERT INTO "jobs" VALUES('stopped-b698cda4','{work}/stopped.txt','stopped',1,1799185617.368099,NULL,'en','piper','en_US-ljspeech-medium','{"options": {"quant": null, "model_dir": null, "batch": null, "speaking_rate": null, "expressive": false, "clean_background": false, "sampling": {"temperature": 1.15, "top_k": 106, "top_p": 0.0, "min_p": 0.18, "repetition_penalty": 1.2, "repetition_window": 50, "repetition_codebooks": 8}, "max_new_tokens": null, "exact": false, "server": null, "server_model": null, "server_fields": null}, "identity": "first/en_US-ljspeech-medium", "seed": 0, "check": true, "listen": false, "chars_per_second": 30, "max_seconds": 40, "pace_key": "piper:en_US-ljspeech-medium en", "whole_book": true, "target": {"path": "{work}/stopped.m4b", "format": "m4b", "split": false, "bitrate": null, "preset": null, "subtitles": null}, "gaps": {"chunk_ms": 300, "paragraph_ms": 700, "scene_ms": 1700, "chapter_ms": 2500, "head_ms": 0}, "mastering": {"loudness": -18.0, "speed": 1.0, "by_rms": false, "headroom_db": 0}, "roles": {}, "credit_readings": [], "pronunciations": {}}',X'',NULL,'{"narrator": null, "series": null, "series_part": null, "description": null, "date": null, "publisher": null}');
CREATE TABLE other_voices (
            job TEXT NOT NULL REFERENCES jobs,
            role TEXT NOT NULL,
            engine TEXT NOT NULL,
            name TEXT NOT NULL,
            profile BLOB NOT NULL,
            language TEXT NOT NULL,
            PRIMARY KEY (job, role)
        );
INSERT INTO "other_voices" VALUES('alice-da827ef8','piper:en_US-john-medium','piper','en_US-john-medium',X'','en');
CREATE TABLE outputs (
            owner TEXT NOT NULL,
            digest TEXT NOT NULL,
            path TEXT NOT NULL, target TEXT,
            PRIMARY KEY (owner, path, digest)
        );
INSERT INTO "outputs" VALUES('mill-c708da95','98a39de03d0c79ead7c5f194c0c0aebf8fc4140c669361f5d6ac789f66237825','{work}/mill.m4b','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('mill-c708da95','43ec6c361add0c73f679d876da095fa50d9d13d94a4cefb4715ec04ae0c4bfeb','{work}/mill.m4b','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('mill-c708da95','e744d682ba855ab4fa53d2b74056cd8b3ef0ad01ffb3730d62e86842ef765af9','{work}/mill.m4b','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('mill-c708da95','8915b16c705e1da0a4ff521f0d7832be7e741be80ef2f8e2b14a51d5cc053b3e','{work}/mill.m4b','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('mill-c708da95','f8aaf4bc3384a254767325448a8ff03e6b96878a52613ec62622300d9815ec51','{work}/mill.m4b','{work}/mill.m4b');
INSERT INTO "outputs" VALUES('parts-2280b8a2','d96a1224abad11f4b2f668d7c720b223d10f7707010d2d40270bd54309e6a28e','{work}/parts.m4b','{work}/parts.m4b');
INSERT INTO "outputs" VALUES('parts-2280b8a2','7dbca9ac38cd2293078027d1cd6eacf0464b81de8e30792c33fb2d0ab48812bf','{work}/parts.m4b','{work}/parts.m4b');
INSERT INTO "outputs" VALUES('parts-2280b8a2','68330fba32232b82b2f26821de4fcb9f13a62a68862adf2e33d4e218d819da30','{work}/parts.m4b','{work}/parts.m4b');
INSERT INTO "outputs" VALUES('parts-2280b8a2','6159ff572b1d23acc7ba6af09592b10e728a95794dd976310e71ea2ce0272a53','{work}/parts (chapters 2).m4b','{work}/parts (chapters 2).m4b');
INSERT INTO "outputs" VALUES('alice-da827ef8','c5e4aeb592bd9238690830847573b7e148f83234f22a96093abcb2a77afbcdaa','{work}/alice.m4b','{work}/alice.m4b');
INSERT INTO "outputs" VALUES('alice-da827ef8','1e7abe43ce0dd7228b1553ca7cf42d8456930a649ff48b7f347a9f6d043e717e','{work}/alice.m4b','{work}/alice.m4b');
INSERT INTO "outputs" VALUES('recut-dd94e2ad','5b45189cdc184bf82dd722287b586a590c914fb10a0101bc2c846ee6c3cf2caa','{work}/recut.m4b','{work}/recut.m4b');
INSERT INTO "outputs" VALUES('recut-dd94e2ad','496dc37751f33b10ad5fddaf5d9a1ad336ebf285050a7490593fe427fba807ec','{work}/recut.m4b','{work}/recut.m4b');
INSERT INTO "outputs" VALUES('recut-dd94e2ad','2360551dff586f8728f071b0a512e9cc808181c247ca2e3961de96f2ab8f28e7','{work}/recut.m4b','{work}/recut.m4b');
INSERT INTO "outputs" VALUES('recut-dd94e2ad','fa0d6c9a5cf5d861f546ff4e030c6e462de4e633a257254b205000822ab149c6','{work}/recut.m4b','{work}/recut.m4b');
INSERT INTO "outputs" VALUES('unfit-e0698592','2281f9a68a39a14b61bc885d8bd065ebc5f7e5bd86104a5c1e1c88fcc625f00d','{work}/unfit.m4b','{work}/unfit.m4b');
INSERT INTO "outputs" VALUES('unfit-e0698592','c072f07d44be45fc4d91753790701af053d3c5908b5f7d83e09bb0d87f3059f5','{work}/unfit.m4b','{work}/unfit.m4b');
INSERT INTO "outputs" VALUES('unfit-e0698592','07bb3bda567e6a8de1d54deb1d5c3e7be5f68860b976b480fd33c5e7af05daef','{work}/unfit.m4b','{work}/unfit.m4b');
INSERT INTO "outputs" VALUES('stopped-b698cda4','62fced0c52076a85d307c09e0b504dd9e927db08369508e375f131154bd30344','{work}/stopped.m4b','{work}/stopped.m4b');
INSERT INTO "outputs" VALUES('stopped-b698cda4','d8adb4f31a608c031e43f97ec28dc7d3da3e5368ea1dfea18a087fca10a22329','{work}/stopped.mp3','{work}/stopped.mp3');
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
INSERT INTO "set_aside" VALUES('parts-2280b8a2','first/en_US-ljspeech-medium','0','Chapter one');
INSERT INTO "set_aside" VALUES('parts-2280b8a2','first/en_US-ljspeech-medium','0','Chapter three');
INSERT INTO "set_aside" VALUES('parts-2280b8a2','first/en_US-ljspeech-medium','0','Chapter two');
INSERT INTO "set_aside" VALUES('parts-2280b8a2','first/en_US-ljspeech-medium','0','The day ended.');
INSERT INTO "set_aside" VALUES('parts-2280b8a2','first/en_US-ljspeech-medium','0','The fox ran of. It was late.');
INSERT INTO "set_aside" VALUES('parts-2280b8a2','first/en_US-ljspeech-medium','0','The fox ran off. It was late.');
INSERT INTO "set_aside" VALUES('parts-2280b8a2','first/en_US-ljspeech-medium','0','The hen sat on teh wall. It was warm.');
INSERT INTO "set_aside" VALUES('parts-2280b8a2','first/en_US-ljspeech-medium','0','The hen sat on the wall. It was warm.');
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
INSERT INTO "takes" VALUES('94e060096d81bf05eeec66358a5127dd','2aa63a6d5b657ed2a87c75c461725708',0,0.3666875,1,'[]',1426630749);
INSERT INTO "takes" VALUES('a424be41c2d7f3ebb9a528d36bb9f2a1','d40c037b4303700f10599fbf1aa102a3',0,0.8,1,'[]',4151522188);
INSERT INTO "takes" VALUES('d0e3fbacb29167f574391e19cd3de38a','aadc35572800cae5415b8cd322567a08',0,0.4333125,1,'[]',3761477038);
INSERT INTO "takes" VALUES('3b092d2e3184647a474d4132fc85de07','02312702b597c90f8c0c924052b72902',0,0.7,1,'[]',1277352997);
INSERT INTO "takes" VALUES('2481827105d5f1cd55547b255ec21ab9','bdc3434f41141bafd625d5dbf9e71766',0,2.0,1,'[]',1147879965);
INSERT INTO "takes" VALUES('8a0bd0c4484d88fffce9dbb1c83d741e','f1b54fd6d61f564275951a1a2876ea59',0,0.3666875,1,'[]',1323676329);
INSERT INTO "takes" VALUES('51f6b6b6ee315a5b3f40fce390532378','e88ec29ee20b48fafbc3ed77f5c873dd',100,2.0333125,1,'[]',586847006);
INSERT INTO "takes" VALUES('5bcb9fabd961e6d0965f2ff6a1c1a3e1','bf263acf11bbb71e3c52447691810850',100,0.7333125,1,'[]',3208345482);
INSERT INTO "takes" VALUES('8ded557d427b877d647cbdf5a04b7ac8','7fac435948a02286610a107a7393a9f9',100,0.7,1,'[]',825072719);
INSERT INTO "takes" VALUES('f60d9f8ff0ec17835bc485368f628668','7bdee1e3cc03e1680b4ec190097364b1',100,0.6666875,1,'[]',1912853615);
INSERT INTO "takes" VALUES('3c95f9ec5586f7210e450c3cc7f647bc','737d7b6582ac71d8778882782ea7ceb2',100,0.7666875,1,'[]',2560745821);
INSERT INTO "takes" VALUES('fce8a25d82133ee4bf36631698d6e4e1','c728ae4c93411c175c94fce6df1e6c53',0,0.4666875,1,'[]',4060111182);
INSERT INTO "takes" VALUES('61ec190ca1448e2fed8cc77026b3f45d','5193ef3c641da21f410d521d04058913',0,0.9333125,1,'[]',3827650111);
INSERT INTO "takes" VALUES('f1222e70e0faeadecdd359770b7abc1b','d6f34a2c2c526030e876af19c631ff13',0,1.2333125,1,'[]',3359829489);
INSERT INTO "takes" VALUES('884154b45c6702670c86de7354bea494','9d734c3ea07d496569a68f775187f025',100,1.2333125,1,'[]',2148588884);
INSERT INTO "takes" VALUES('30e79abc3d92f73d75d22bc3a2e7b712','b962e8c5e16175a5dcff382fa5d60ba8',100,0.9666875,1,'[]',2912660401);
INSERT INTO "takes" VALUES('345c66684f8c35f2ac73b721fd6749c9','c6486b278f1cddc1d809ebe9ba9c119c',0,0.2,1,'[]',2894304951);
INSERT INTO "takes" VALUES('3898e87a87d5eb5d8a4b97750009e607','054ca618b4691b5b3905ed5245004f6b',0,0.3333125,1,'[]',3146268989);
INSERT INTO "takes" VALUES('d11b32ee1b0d1c0031fb788ba653e2b6','148f44463f137987bbcc3cfd091d903b',0,0.3666875,1,'[]',251629471);
INSERT INTO "takes" VALUES('af6149c698982150c869ee65d2fdf586','6e43f0879f7b0749dc3fbc64dbd96da9',0,0.1666875,1,'[]',2887930687);
INSERT INTO "takes" VALUES('e8fa99d4b65f19be5aabaa8eed13a935','ff04f3d15ea30e45de041b24c190ecdc',100,0.6333125,1,'[]',794416037);
INSERT INTO "takes" VALUES('1bfd6a023a21d445f83f07b277708431','595f31df5fc0419d1f1863ccc9085de8',0,3.8333125,1,'[]',3001075444);
INSERT INTO "takes" VALUES('9dde946bf1ab825c7c02f03f10d49d47','b75f5939ed6ee6c59add1dc6e73211eb',100,3.8333125,1,'[]',3688811374);
INSERT INTO "takes" VALUES('e7001b1be2f1ef042338617d75bebd0c','cb9fd644e6ac2f8498763e42e1e37745',0,1.1666875,1,'[]',1406637058);
INSERT INTO "takes" VALUES('af3ea3039e500c8a09f5d2ce2d38ef67','d92f970f32dfc20c8eded15392e8f173',0,1.2666875,1,'[]',571598404);
INSERT INTO "takes" VALUES('b7cc5a9bff676673a48c47d3b57f7a9d','12961e2b618c1bea47a81eb776cd50e7',0,1.3333125,1,'[]',1876235471);
INSERT INTO "takes" VALUES('5a5c16abca6e484cc3e8a6e8e151fa18','c22bfa1f7939a1fb473523f1eb6a83c6',100,1.3333125,1,'[]',4039573203);
INSERT INTO "takes" VALUES('b6d1425d701a5c40244b84ac96c8f38a','a9ed3d0981e8de166d13696db6b1fcbd',0,1.1666875,1,'[]',2613672733);
INSERT INTO "takes" VALUES('be0c36613b86934da42394af26e86db1','a057b6f336685d94ef4ec3935cf32845',100,1.1666875,1,'[]',2119306916);
INSERT INTO "takes" VALUES('af1acd16779ebca2d954256f43c48d11','75fbd8aa467678288e8ef21f78c59ec8',0,1.1666875,1,'[]',911038051);
INSERT INTO "takes" VALUES('1af1821bac046329469dc312f94c9e51','db8dedd5f6d4f39eeb8aa421b2946a2f',0,1.1,1,'[]',1686158947);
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
INSERT INTO "verdicts" VALUES('94e060096d81bf05eeec66358a5127dd','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('a424be41c2d7f3ebb9a528d36bb9f2a1','signal-2/0.8',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('d0e3fbacb29167f574391e19cd3de38a','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('3b092d2e3184647a474d4132fc85de07','signal-2/0.7',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('2481827105d5f1cd55547b255ec21ab9','signal-2/2.0',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('8a0bd0c4484d88fffce9dbb1c83d741e','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('51f6b6b6ee315a5b3f40fce390532378','signal-2/2.0',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('5bcb9fabd961e6d0965f2ff6a1c1a3e1','signal-2/0.7',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('8ded557d427b877d647cbdf5a04b7ac8','signal-2/0.7',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('f60d9f8ff0ec17835bc485368f628668','signal-2/0.7',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('3c95f9ec5586f7210e450c3cc7f647bc','signal-2/0.8',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('fce8a25d82133ee4bf36631698d6e4e1','signal-2/0.5',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('61ec190ca1448e2fed8cc77026b3f45d','signal-2/0.9',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('f1222e70e0faeadecdd359770b7abc1b','signal-2/1.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('884154b45c6702670c86de7354bea494','signal-2/1.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('30e79abc3d92f73d75d22bc3a2e7b712','signal-2/1.0',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('345c66684f8c35f2ac73b721fd6749c9','signal-2/0.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('3898e87a87d5eb5d8a4b97750009e607','signal-2/0.3',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('d11b32ee1b0d1c0031fb788ba653e2b6','signal-2/0.4',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('af6149c698982150c869ee65d2fdf586','signal-2/0.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('e8fa99d4b65f19be5aabaa8eed13a935','signal-2/0.6',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('1bfd6a023a21d445f83f07b277708431','signal-2/3.8',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('9dde946bf1ab825c7c02f03f10d49d47','signal-2/3.8',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('e7001b1be2f1ef042338617d75bebd0c','signal-2/1.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('af3ea3039e500c8a09f5d2ce2d38ef67','signal-2/1.3',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('b7cc5a9bff676673a48c47d3b57f7a9d','signal-2/1.3',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('5a5c16abca6e484cc3e8a6e8e151fa18','signal-2/1.3',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('b6d1425d701a5c40244b84ac96c8f38a','signal-2/1.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('be0c36613b86934da42394af26e86db1','signal-2/1.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('af1acd16779ebca2d954256f43c48d11','signal-2/1.2',NULL,0.0,NULL,'[]');
INSERT INTO "verdicts" VALUES('1af1821bac046329469dc312f94c9e51','signal-2/1.1',NULL,0.0,NULL,'[]');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX "idx_chunks_job_content"
    ON "chunks" ("job", "content");
CREATE INDEX "idx_chunks_job_state"
    ON "chunks" ("job", "state");
COMMIT;
PRAGMA user_version = 5;
