-- MySQL dump 10.13  Distrib 8.0.36, for Linux (x86_64)
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
# it's a comment
DROP TABLE IF EXISTS `Orders`;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `Orders` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `customerId` int(11) NOT NULL,
  `total` decimal(10,2) unsigned NOT NULL DEFAULT '0.00' COMMENT 'In euros; it\'s with tax',
  `doubled` decimal(12,2) GENERATED ALWAYS AS ((`total` * 2)) VIRTUAL,
  `state` enum('new','paid') CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci NOT NULL,
  `gift` tinyint(1) NOT NULL DEFAULT '0',
  `flags` set('a','b') DEFAULT NULL,
  `mask` bit(1) DEFAULT b'0',
  `weight` double(8,2) DEFAULT NULL,
  `note` mediumtext,
  `extra` json DEFAULT NULL,
  `placed` datetime(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6),
  PRIMARY KEY (`id`) USING BTREE,
  KEY `by_customer` (`customerId`,`placed` DESC),
  FULLTEXT KEY `by_note` (`note`),
  CONSTRAINT `orders_ibfk_1` FOREIGN KEY (`customerId`) REFERENCES `customers` (`id`) ON DELETE CASCADE,
  CONSTRAINT `orders_chk_1` CHECK ((`total` >= 0)),
  CONSTRAINT `orders_chk_2` CHECK (json_valid(`extra`))
) ENGINE=InnoDB AUTO_INCREMENT=7 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC
/*!50100 PARTITION BY HASH (`id`) PARTITIONS 4 */;
LOCK TABLES `Orders` WRITE;
INSERT INTO `Orders` (`note`) VALUES ('it\'s; CREATE TABLE x (y int);');
UNLOCK TABLES;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`root`@`localhost`*/ /*!50003 TRIGGER `t` BEFORE INSERT ON `Orders` FOR EACH ROW BEGIN SET NEW.gift = 0; END */;;
DELIMITER ;
CREATE TABLE `customers` (
  `id` int NOT NULL,
  `name` varchar(80) NOT NULL,
  `photo` longblob,
  `born` year DEFAULT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `name` (`name`(20))
) ENGINE=InnoDB;
/*!50001 CREATE VIEW `large` AS SELECT
 1 AS `id`,
 1 AS `total`*/;
/*!50001 DROP VIEW IF EXISTS `large`*/;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`root`@`localhost` SQL SECURITY DEFINER */
/*!50001 VIEW `large` AS select `Orders`.`id` AS `id`,`Orders`.`total` AS `total` from `shop`.`Orders` where (`Orders`.`total` > 50) */;
